//! The controllers, where a recorded case would need another clock or too many objects.

use serde_json::{Value, json};
use understudy_apiserver::{ApiServer, Controllers, Method};

use crate::{Result, get, named, patch, post};

#[test]
fn a_schedule_without_a_zone_is_in_the_local_one() -> Result {
    let now: jiff::Timestamp = "2026-06-01T00:00:00Z".parse()?;
    let builder = ApiServer::builder().clock(move || now);
    let server = builder.time_zone("Asia/Kolkata").build()?;
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "c", "image": "app"}]});
    let spec = json!({"schedule": "@yearly", "jobTemplate": {"spec": {"template": {"spec": pod}}}});
    let batch = "/apis/batch/v1/namespaces/default";
    post(
        &server,
        &format!("{batch}/cronjobs"),
        json!({"metadata": {"name": "c"}, "spec": spec}),
    )?;
    let status = json!({"status": {"lastScheduleTime": "2019-01-01T00:00:00Z"}});
    patch(&server, &format!("{batch}/cronjobs/c/status"), status)?;
    assert_eq!(
        get(&server, &format!("{batch}/jobs"))?["items"][0]["metadata"]["annotations"],
        json!({"batch.kubernetes.io/cronjob-scheduled-timestamp": "2025-12-31T18:30:00Z"})
    );
    let refusal = ApiServer::builder().time_zone("Mars").build().unwrap_err();
    assert_eq!(refusal.message, r#"unknown time zone "Mars""#);
    Ok(())
}

#[test]
fn no_endpoint_moves_to_another_slice() -> Result {
    let server = ApiServer::builder()
        .controllers(Controllers::ControlPlane)
        .build()?;
    let core = "/api/v1/namespaces/default";
    post(&server, "/api/v1/nodes", named("n"))?;
    let spec = json!({"selector": {"a": "b"}, "ports": [{"port": 80}]});
    post(
        &server,
        &format!("{core}/services"),
        json!({"metadata": {"name": "s"}, "spec": spec}),
    )?;
    for host in (100..=200).rev() {
        let spec = json!({"nodeName": "n", "containers": [{"name": "c", "image": "app"}]});
        let metadata = json!({"name": format!("p{host}"), "labels": {"a": "b"}});
        post(
            &server,
            &format!("{core}/pods"),
            json!({"metadata": metadata, "spec": spec}),
        )?;
        let status = json!({"status": {"podIP": format!("10.1.0.{host}")}});
        patch(&server, &format!("{core}/pods/p{host}/status"), status)?;
    }
    server.send(
        Method::DELETE,
        &format!("{core}/pods/p150?gracePeriodSeconds=0"),
        None,
    )?;
    let slices = get(
        &server,
        "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices?labelSelector=kubernetes.io/service-name=s",
    )?;
    let summary = |slice: &Value| {
        let endpoints = slice["endpoints"].as_array().unwrap();
        (
            endpoints.len(),
            endpoints[0]["addresses"][0].as_str().unwrap().to_owned(),
        )
    };
    let mut held: Vec<_> = slices["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(summary)
        .collect();
    held.sort();
    assert_eq!(held, [(1, "10.1.0.100".into()), (99, "10.1.0.200".into())]);
    Ok(())
}
