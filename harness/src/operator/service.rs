//! Calls from the operator to a stand-in, without HTTP.

use std::{any::Any, marker::PhantomData, sync::Arc};

use tokio::sync::oneshot;

use super::gate::{Arrival, Gate, Invocation};
use crate::model::stand_in::{Call, CallError, StandIn};

/// The operator's handle to a stand-in of type `S`. Implement the operator's client trait on top of
/// it.
pub struct Service<S> {
    name: Arc<str>,
    gate: Arc<Gate>,
    stand_in: PhantomData<fn(S)>,
}

impl<S> Clone for Service<S> {
    fn clone(&self) -> Self {
        Self {
            name: self.name.clone(),
            gate: self.gate.clone(),
            stand_in: PhantomData,
        }
    }
}

impl<S: StandIn> Service<S> {
    pub(crate) fn new(name: &str, gate: Arc<Gate>) -> Self {
        Self {
            name: name.into(),
            gate,
            stand_in: PhantomData,
        }
    }

    /// Runs `action` on the stand-in, in its turn among the operator's requests.
    ///
    /// The call is recorded, and can be faulted, held and explored like a request. `T` is not
    /// recorded, and may be a `Result` of the operator's own.
    pub async fn call<T: Send + 'static>(
        &self,
        call: Call,
        action: impl FnOnce(&mut S) -> Result<T, CallError> + Send + 'static,
    ) -> Result<T, CallError> {
        let mismatch = || {
            CallError::new(format!(
                "the stand-in is not a {}",
                std::any::type_name::<S>()
            ))
        };
        let action = Box::new(move |stand_in: &mut dyn Any| {
            let value = action(stand_in.downcast_mut().ok_or_else(mismatch)?)?;
            Ok(Box::new(value) as Box<dyn Any + Send>)
        });
        let (reply, answer) = oneshot::channel();
        self.gate.arrive(Arrival::Call(Invocation {
            service: self.name.clone(),
            call,
            action,
            reply,
        }));
        let value = answer
            .await
            .map_err(|_| CallError::new("connection closed"))??;
        value.downcast().map(|value| *value).map_err(|_| mismatch())
    }
}
