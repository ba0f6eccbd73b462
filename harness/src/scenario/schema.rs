//! The JSON Schema of a scenario, for editors.

use serde_json::Value;
use understudy_yaml as yaml;

/// The schema, in draft 7.
pub fn json_schema() -> Value {
    yaml::parse(include_str!("schema.yaml")).expect("a test reads the schema")[0].to_json()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::{
        model::Fault,
        scenario::{
            Cascade, PodState, Signal, actions::STEPS, containers, count, load, reaction, sections,
            traffic, writes,
        },
    };

    fn keys(schema: &Value) -> BTreeSet<&str> {
        assert_eq!(schema["additionalProperties"], false);
        schema["properties"]
            .as_object()
            .unwrap()
            .keys()
            .map(String::as_str)
            .collect()
    }

    fn step<'a>(schema: &'a Value, lead: &str) -> &'a Value {
        let steps = schema["definitions"]["step"]["oneOf"].as_array().unwrap();
        assert_eq!(steps.len(), STEPS.len());
        steps
            .iter()
            .find(|step| step["required"][0] == lead)
            .unwrap()
    }

    fn words<T>(words: &[(&str, T)]) -> Value {
        words.iter().map(|(word, _)| *word).collect()
    }

    #[test]
    fn the_schema_has_the_loaders_keys() {
        let schema = json_schema();
        let definitions = &schema["definitions"];
        for (part, expected) in [
            (&schema, load::KEYS),
            (&schema["properties"]["explore"], sections::EXPLORE_KEYS),
            (&definitions["allow"], sections::ALLOW_KEYS),
            (&definitions["mask"], sections::MASK_KEYS),
            (&definitions["range"], count::RANGE_KEYS),
            (&definitions["container"], containers::CONTAINER_KEYS),
            (&definitions["reaction"], reaction::REACTION_KEYS),
            (&definitions["refusal"], writes::REFUSAL_KEYS),
            (&definitions["requests"], traffic::REQUEST_KEYS),
            (&definitions["mock"], traffic::MOCK_KEYS),
            (
                &definitions["mock"]["properties"]["when"],
                traffic::MOCK_WHEN_KEYS,
            ),
            (
                &definitions["mock"]["properties"]["reply"],
                traffic::REPLY_KEYS,
            ),
            (
                &step(&schema, "call")["properties"]["to"],
                traffic::ANSWER_KEYS,
            ),
        ] {
            assert_eq!(keys(part), expected.iter().copied().collect());
        }
        for (lead, options) in STEPS {
            assert_eq!(
                keys(step(&schema, lead)),
                options
                    .iter()
                    .copied()
                    .chain([*lead, "description"])
                    .collect()
            );
        }
    }

    #[test]
    fn the_schema_has_the_loaders_words() {
        let schema = json_schema();
        let listed =
            |lead, key: &str| step(&schema, lead)["properties"][key]["anyOf"][0]["enum"].clone();
        assert_eq!(
            schema["properties"]["kubelet"]["anyOf"][0]["enum"],
            words(load::KUBELETS)
        );
        assert_eq!(listed("delete", "cascade"), words(Cascade::WORDS));
        assert_eq!(listed("fault", "fault"), words(Fault::WORDS));
        assert_eq!(listed("stop", "signal"), words(Signal::WORDS));
        assert_eq!(listed("pod", "becomes"), words(PodState::WORDS));
    }
}
