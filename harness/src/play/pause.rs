//! Pauses a run, so that the user can look at its cluster with kubectl.

use std::convert::Infallible;

use http_body_util::BodyExt;
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tower::ServiceExt;

use crate::{
    job::{Pause, PauseAt, Paused},
    model::{BoxError, outcome::Failure},
    play::Player,
    system::access::{self, AccessKey},
};

impl Player<'_> {
    pub(super) fn pause_after(&mut self, step: usize) {
        self.pause(PauseAt::Step(step), None);
    }

    pub(super) fn pause_at_failure(&mut self, failure: &Failure) {
        self.pause(PauseAt::Failure, Some(failure));
    }

    fn pause(&mut self, at: PauseAt, failure: Option<&Failure>) {
        let Some(pause) = self
            .engine
            .job
            .options
            .pause
            .as_ref()
            .filter(|pause| pause.at == at)
        else {
            return;
        };
        if let Err(error) = self.serve_during_pause(pause, failure) {
            self.outcome
                .notes
                .push(format!("the run could not pause: {error}"));
        }
    }

    fn serve_during_pause(&self, pause: &Pause, failure: Option<&Failure>) -> Result<(), BoxError> {
        let Some(server) = self.engine.clusters[0].backend().fake() else {
            (pause.wait)(&Paused {
                kubeconfig: "the cluster's own kubeconfig".into(),
                failure,
            });
            return Ok(());
        };
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
        let key = AccessKey::new()?;
        let file = key.write_kubeconfig(
            &std::env::temp_dir(),
            &key.url(listener.local_addr()?),
            &self.engine.scenario.namespace,
        )?;
        let service = service_fn(move |mut request| {
            let answer = key
                .admits(&mut request)
                .then(|| server.clone().oneshot(request));
            async move {
                let Some(answer) = answer else {
                    return Ok(access::refusal());
                };
                Ok::<_, Infallible>(
                    answer
                        .await?
                        .map(|body| body.map_err(BoxError::from).boxed_unsync()),
                )
            }
        });
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(
                    http1::Builder::new().serve_connection(TokioIo::new(stream), service.clone()),
                );
            }
        });
        (pause.wait)(&Paused {
            kubeconfig: file.path().to_owned(),
            failure,
        });
        Ok(())
    }
}
