//! Kubernetes' named formats, which check a string as the API checks names, labels and the like.
//!
//! Follows `k8s.io/apiserver/pkg/cel/library/format.go`.

use crate::failure::Outcome;
use crate::opaque::Opaque;
use crate::scalars::go::quote;
use crate::scalars::names::{self, Syntax};
use crate::scalars::{formats, url};
use crate::value::Val;

/// Calls a function of named formats. `None` if the call is not one.
pub(super) fn call(name: &str, arguments: &[Val]) -> Option<Outcome> {
    let named = |name: &str| syntax(name).map(|_| Val::from(Opaque::Format(name.into())));
    Some(Ok(match (name, arguments) {
        ("format.named", [Val::String(name)]) => Val::optional(named(name)),
        (_, []) => named(name.strip_prefix("format.")?)?,
        ("validate", [Val::Opaque(opaque), Val::String(text)])
            if let Opaque::Format(name) = &**opaque =>
        {
            let faults = syntax(name)?(text);
            Val::optional(
                (!faults.is_empty()).then(|| Val::list(faults.into_iter().map(Val::from))),
            )
        }
        _ => return None,
    }))
}

fn syntax(name: &str) -> Option<Syntax> {
    Some(match name {
        "dns1123Label" => names::dns_label,
        "dns1123Subdomain" => names::dns_subdomain,
        "dns1035Label" => names::dns_1035_label,
        "qualifiedName" => names::qualified_name,
        "labelValue" => names::label_value,
        "dns1123LabelPrefix" => |text| names::as_prefix(text, names::dns_label),
        "dns1123SubdomainPrefix" => |text| names::as_prefix(text, names::dns_subdomain),
        "dns1035LabelPrefix" => |text| names::as_prefix(text, names::dns_1035_label),
        "uri" => |text| {
            Vec::from_iter(
                url::parse(text)
                    .err()
                    .map(|why| format!("parse {}: {why}", quote(text))),
            )
        },
        "uuid" => |text| open_api("uuid", text, "does not match the UUID format"),
        "byte" => |text| open_api("byte", text, "invalid base64"),
        "date" => |text| open_api("date", text, "invalid date"),
        "datetime" => |text| open_api("datetime", text, "invalid datetime"),
        _ => return None,
    })
}

/// Checks a text by one of the formats that a schema can ask for.
fn open_api(format: &str, text: &str, complaint: &str) -> Vec<String> {
    if formats::accepts(format, text) {
        Vec::new()
    } else {
        vec![complaint.into()]
    }
}
