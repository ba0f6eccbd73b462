//! Compiling a schema's CEL rules.

use crate::cel::Program;
use crate::error::FieldError;
use crate::schema::structural::Node;

pub(super) fn validate(root: &Node, path: &str, _faults: &[FieldError], _unchanged: bool) -> Vec<FieldError> {
    let mut errors = Vec::new();
    for (index, rule) in root.rules.iter().enumerate() {
        if let Err(error) = Program::compile(&rule.rule) {
            let path = format!("{path}.x-kubernetes-validations[{index}].rule");
            errors.push(FieldError::invalid(path, &rule.rule, format!("compilation failed: {error}")));
        }
    }
    errors
}
