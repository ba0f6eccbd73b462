//! The tables that kubectl shows.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::json::Json;
use crate::error::Result;
use crate::resource::Resource;

/// The `columnDefinitions` and the rows, without their `object`, of objects in the resource's version.
pub(crate) fn render(resource: &Resource, objects: &[Value], now: Timestamp) -> Result<(Value, Vec<Value>)> {
    if let Some(table) = resource.rules.table(objects, now) {
        return Ok(table);
    }
    let row =
        |object: &Value| json!({"cells": [object.str("metadata.name"), object.str("metadata.creationTimestamp")]});
    let columns = json!([
        {"name": "Name", "type": "string", "format": "name", "description": "The name.", "priority": 0},
        {"name": "Created At", "type": "date", "format": "", "description": "When it was created.", "priority": 0},
    ]);
    Ok((columns, objects.iter().map(row).collect()))
}

/// The time since `time` (RFC 3339) as kubectl shows ages, or `<unknown>` if that is no time.
pub(crate) fn age(time: &str, now: Timestamp) -> String {
    time.parse::<Timestamp>().map_or("<unknown>".into(), |time| duration(now.duration_since(time).as_secs()))
}

/// Seconds to about two or three significant figures: `90s`, `5m30s`, `3d4h`.
fn duration(seconds: i64) -> String {
    let two = |large: i64, large_unit: char, small: i64, small_unit: char| match small {
        0 => format!("{large}{large_unit}"),
        _ => format!("{large}{large_unit}{small}{small_unit}"),
    };
    let (minutes, hours, days) = (seconds / 60, seconds / 3600, seconds / 86_400);
    match seconds {
        ..-1 => "<invalid>".into(),
        -1..120 => format!("{}s", seconds.max(0)),
        _ if minutes < 10 => two(minutes, 'm', seconds % 60, 's'),
        _ if hours < 3 => format!("{minutes}m"),
        _ if hours < 8 => two(hours, 'h', minutes % 60, 'm'),
        _ if days < 2 => format!("{hours}h"),
        _ if days < 8 => two(days, 'd', hours % 24, 'h'),
        _ if days < 2 * 365 => format!("{days}d"),
        _ if days < 8 * 365 => two(days / 365, 'y', days % 365, 'd'),
        _ => format!("{}y", days / 365),
    }
}
