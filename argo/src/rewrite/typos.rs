//! Refusing overrides that Kubernetes would take, or refuse only later, and that nobody means.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use stepshell_crds::Overrides;

use super::refusal::Refusal;

/// No container starts in less.
const LEAST_BYTES: f64 = 1024.0 * 1024.0;

pub(super) fn refuse(overrides: &Overrides) -> Result<(), Refusal> {
    let mut problems = Vec::new();
    for variable in &overrides.env {
        problems.extend(variable_problem(&variable.name));
    }
    if let Some(resources) = &overrides.resources {
        for (name, amount) in resources.requests.iter().chain(&resources.limits) {
            let amount = match amount {
                IntOrString::Int(number) => number.to_string(),
                IntOrString::String(text) => text.clone(),
            };
            problems.extend(resource_problem(name, amount.trim()));
        }
    }
    if problems.is_empty() {
        return Ok(());
    }
    Err(Refusal(problems.join("; ")))
}

/// Kubernetes allows a space in a variable's name, so `FOO ` would be set, and `FOO` left alone.
fn variable_problem(name: &str) -> Option<String> {
    if name.is_empty() || name.contains(|c: char| c.is_whitespace() || c == '=') {
        return Some(format!(
            "{name:?} is not a variable's name; write NAME=value"
        ));
    }
    None
}

fn resource_problem(name: &str, amount: &str) -> Option<String> {
    let number = amount.trim_end_matches(char::is_alphabetic);
    let suffix = &amount[number.len()..];
    match name {
        "cpu" if suffix.starts_with(['k', 'K', 'M', 'G']) => Some(format!(
            "cpu={amount} is thousands of cores; write cores, such as 2, or thousandths, such as 500m"
        )),
        "memory" | "ephemeral-storage" if is_a_few_bytes(number, suffix) => Some(format!(
            "{name}={amount} is less than one MiB, since {}; did you mean {number}Mi?",
            meaning_of(suffix)
        )),
        "cpu" | "memory" | "ephemeral-storage" => None,
        _ if name.starts_with("hugepages-") => None,
        _ if name.contains('/') && !name.contains(char::is_whitespace) => None,
        _ => Some(format!(
            "{name:?} is not a resource; write cpu, memory, ephemeral-storage, or one such as nvidia.com/gpu"
        )),
    }
}

/// Zero is meant: it asks for no reservation.
fn is_a_few_bytes(number: &str, suffix: &str) -> bool {
    let bytes_each = match suffix {
        "m" => 0.001,
        "" => 1.0,
        _ => return false,
    };
    let bytes = number.parse::<f64>().unwrap_or_default() * bytes_each;
    bytes > 0.0 && bytes < LEAST_BYTES
}

fn meaning_of(suffix: &str) -> &'static str {
    match suffix {
        "m" => "m means thousandths of a byte",
        _ => "a bare number means bytes",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_is_refused_only_if_nobody_can_mean_it() {
        for (name, amount, expected) in [
            ("memory", "512m", Some("did you mean 512Mi?")),
            ("memory", "512", Some("a bare number means bytes")),
            ("ephemeral-storage", "10m", Some("thousandths of a byte")),
            ("cpu", "500M", Some("thousands of cores")),
            ("mem", "1Gi", Some("is not a resource")),
            (" memory", "1Gi", Some("is not a resource")),
            ("memory", "512Mi", None),
            ("memory", "0", None),
            ("memory", "1e9", None),
            // How the API server prints 1.2Gi.
            ("memory", "1288490188800m", None),
            ("cpu", "500m", None),
            ("nvidia.com/gpu", "1", None),
            ("hugepages-2Mi", "4Mi", None),
        ] {
            match (resource_problem(name, amount), expected) {
                (Some(problem), Some(words)) => assert!(problem.contains(words), "{problem}"),
                (problem, expected) => assert_eq!(problem.as_deref(), expected, "{name}={amount}"),
            }
        }
    }

    #[test]
    fn a_variables_name_has_no_space() {
        for name in ["", "FOO ", "export A", "FOO: bar"] {
            assert!(variable_problem(name).is_some(), "{name:?}");
        }
        assert_eq!(variable_problem("spring.profile-name"), None);
    }
}
