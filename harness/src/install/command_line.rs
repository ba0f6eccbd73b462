//! The arguments that a pod gives its program, and the script that passes them to the command.

/// Programs that only start the rest of their command line.
const LAUNCHERS: [&str; 3] = ["tini", "dumb-init", "catatonit"];

/// The arguments of the program that a container runs. There are none if a script hides them.
pub(super) fn arguments(command: Vec<String>, args: Vec<String>) -> Vec<String> {
    if command.is_empty() {
        return args;
    }
    let all = [command, args].concat();
    let name = all[0].rsplit('/').next().unwrap_or_default();
    let started = match &all[1..] {
        rest if LAUNCHERS.contains(&name.trim_end_matches("-static")) => rest
            .iter()
            .skip_while(|word| word.starts_with('-'))
            .cloned()
            .collect(),
        [flags, script, ..]
            if ["sh", "bash"].contains(&name) && flags.starts_with('-') && flags.ends_with('c') =>
        {
            let script = script.trim().replace("\\\n", " ");
            let is_plain = !script.contains(['$', '`', ';', '&', '|', '<', '>', '\n']);
            shlex::split(&script)
                .filter(|_| is_plain)
                .unwrap_or_default()
        }
        _ => return program_length(&all).map_or(Vec::new(), |own| all[own..].to_vec()),
    };
    arguments(started, Vec::new())
}

/// A script that runs `script` with some more variables. Most versions of `sh` drop those whose
/// names they cannot use themselves, such as `log.level`, but bash passes them on.
pub(super) fn with_variables(script: String, assignments: &[String]) -> String {
    if assignments.is_empty() {
        return script;
    }
    let assignments: String = assignments.iter().map(|word| quoted(word)).collect();
    let inner = quoted(&script);
    format!(
        "command -v bash >/dev/null && exec env --{assignments} bash --posix -c{inner}; {script}"
    )
}

/// A word for the shell, with a space before it.
fn quoted(word: &str) -> String {
    format!(" '{}'", word.replace('\'', r"'\''"))
}

/// A script in which `"$@"` are the pod's arguments. They follow a command that has none.
pub(super) fn script(command: &str, arguments: impl Iterator<Item = String>) -> String {
    let arguments: String = arguments.map(|word| quoted(&word)).collect();
    let command = command.trim();
    let words = shlex::split(&command.replace([';', '\n'], " ; ")).unwrap_or_default();
    let last = words.rsplit(|word| word == ";" || word == "&&").next();
    let last = last.unwrap_or_default();
    let tail = match program_length(last) {
        Some(length) if length == last.len() && last.ends_with(&["--".into()]) => r#" "$@""#,
        Some(length) if length == last.len() && last.starts_with(&["cargo".into()]) => {
            r#" -- "$@""#
        }
        Some(length) if length == last.len() => r#" "$@""#,
        _ => "",
    };
    format!("set --{arguments}; {command}{tail}")
}

/// How many words of a command name the program, with its interpreter. It has no answer for a
/// script that is written out, as after `sh -c`.
fn program_length(words: &[String]) -> Option<usize> {
    let is_prefix = |word: &&String| {
        let name = word.split_once('=').map(|(name, _)| name);
        let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        ["exec", "env"].contains(&word.as_str()) || name.is_some_and(is_name)
    };
    let start = words.iter().take_while(is_prefix).count();
    let (first, rest) = words[start..].split_first()?;
    let name = first.rsplit('/').next().unwrap_or_default();
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_value = |word: &String| !word.starts_with('-');
    let own = match name {
        "sh" | "bash" | "python" | "node" | "ruby" | "perl" | "java" | "dotnet" => {
            let script = rest.iter().position(is_value)?;
            let is_written_out = |flag: &String| flag.len() <= 5 && flag.ends_with(['c', 'e']);
            if rest[..script].iter().any(is_written_out) {
                return None;
            }
            script + 1
        }
        "go" => rest.iter().skip(1).position(is_value)? + 2,
        "cargo" => (rest.iter().position(|word| word == "--")).map_or(rest.len(), |at| at + 1),
        _ => 0,
    };
    Some(start + 1 + own)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_without_arguments_gets_those_of_the_pod() {
        let tail = |command: &str| {
            let script = script(command, ["--a=it's".to_owned()].into_iter());
            let start = format!(r"set -- '--a=it'\''s'; {command}");
            script.strip_prefix(&start).unwrap().to_owned()
        };
        for command in [
            "./manager",
            "cd 'a b' || exit; LOG=1 exec bin/manager",
            "python3.12 -u operator.py",
            "python -m operator",
            "java -Xmx1g -jar operator.jar",
            "go run ./cmd",
            "cargo run --bin operator --",
        ] {
            assert_eq!(tail(command), r#" "$@""#, "{command}");
        }
        assert_eq!(tail("cargo run --release"), r#" -- "$@""#);
        for command in [
            "./manager --leader-elect=false",
            r#"./manager "$@" --verbose"#,
            "kopf run handlers.py",
            "python3 operator.py --fast",
            "sh -c manager",
            "./manager | tee",
            "./manager;",
        ] {
            assert_eq!(tail(command), "", "{command}");
        }
    }

    #[test]
    fn the_arguments_are_found_behind_a_launcher_or_a_plain_script() {
        for (command, args, expected) in [
            ("", "--a b", "--a b"),
            ("/manager --a", "b", "--a b"),
            ("/sbin/tini -g -- /manager", "--a b", "--a b"),
            ("dumb-init --", "python3 main.py --a", "--a"),
            ("/bin/sh -ec", "'exec /manager --a \"b\"'", "--a b"),
            ("sh -c", "'prepare && /manager --a'", ""),
            ("tini", "", ""),
        ] {
            let words = |text| shlex::split(text).unwrap();
            assert_eq!(
                arguments(words(command), words(args)),
                words(expected),
                "{command}"
            );
        }
    }
}
