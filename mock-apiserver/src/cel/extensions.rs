//! Calls into `kube-cel`, for Kubernetes' strings, IPs, quantities, versions and formats.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use kube_cel::KubeCelExt;
use kube_cel::cel::common::ast::{CallExpr, Expr};
use kube_cel::cel::objects::{Key, Map, OptionalValue};
use kube_cel::cel::{Context, ExecutionError, IdedExpr, Value};

use super::Val;
use super::eval::{Outcome, fail};

thread_local!(static FUNCTIONS: Context<'static> = Context::default().with_all());

pub(super) fn call(name: &str, member: bool, arguments: &[Val]) -> Outcome {
    let result = FUNCTIONS.with(|functions| {
        let mut context = functions.new_inner_scope();
        let mut args = Vec::new();
        for (index, argument) in arguments.iter().enumerate() {
            context.add_variable_from_value(format!("_{index}"), export(argument));
            args.push(IdedExpr { id: 0, expr: Expr::Ident(format!("_{index}")) });
        }
        let target = member.then(|| Box::new(args.remove(0)));
        let call = IdedExpr { id: 0, expr: Expr::Call(CallExpr { func_name: name.to_owned(), target, args }) };
        // These functions were not written to withstand every argument.
        catch_unwind(AssertUnwindSafe(|| context.resolve(&call)))
    });
    match result {
        Ok(Ok(value)) => Ok(import(&value)),
        Ok(Err(ExecutionError::FunctionError { message, .. })) => fail(message),
        Ok(Err(error)) => fail(error),
        Err(_) => fail(format!("{name} cannot take these arguments")),
    }
}

/// What these functions can only print is passed as text.
fn export(value: &Val) -> Value {
    match value {
        Val::Null => Value::Null,
        Val::Bool(flag) => Value::Bool(*flag),
        Val::Int(number) => Value::Int(*number),
        Val::Uint(number) => Value::UInt(*number),
        Val::Double(number) => Value::Float(*number),
        Val::Bytes(bytes) => Value::Bytes(Arc::new(bytes.to_vec())),
        Val::List(list) => Value::List(Arc::new(list.items.iter().map(export).collect())),
        Val::Opaque(opaque) => Value::Opaque(opaque.clone()),
        _ => Value::String(Arc::new(value.to_string())),
    }
}

fn import(value: &Value) -> Val {
    match value {
        Value::Bool(flag) => Val::Bool(*flag),
        Value::Int(number) => Val::Int(*number),
        Value::UInt(number) => Val::Uint(*number),
        Value::Float(number) => Val::Double(*number),
        Value::String(text) => text.as_str().into(),
        Value::Bytes(bytes) => Val::Bytes(bytes.as_slice().into()),
        Value::List(items) => Val::list(items.iter().map(import)),
        Value::Map(Map { map }) => {
            Val::map(map.iter().map(|(key, value)| (import(&Key::clone(key).into()), import(value))))
        }
        Value::Opaque(opaque) => match opaque.downcast_ref::<OptionalValue>() {
            Some(optional) => Val::optional(optional.value().map(import)),
            None => Val::Opaque(opaque.clone()),
        },
        _ => Val::Null,
    }
}
