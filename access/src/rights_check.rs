//! The check that `stepshell doctor` asks of the operator: what it may do when it acts as a user.
//!
//! That can be less than the user may do alone. Impersonation carries a name and groups, and a cloud's
//! authorizer goes by more. The doctor asks by an [`ANNOTATION`] on a StepRelease, and the operator
//! answers with a [`Report`] in that object's message.

use std::fmt;

use stepshell_crds::GROUP;

use crate::needs;
use crate::review::Right;

/// A StepRelease with this annotation releases nothing.
pub const ANNOTATION: &str = "stepshell.io/check-rights";

const OPENING: &str = "rights checked; lacking: ";
const NOTHING: &str = "none";
const SOME_GROUPS_LEFT_OUT: &str = "; some groups were left out";

/// The rights that the operator uses in a user's name.
pub fn rights() -> Vec<Right> {
    let mut rights = needs::ALL_ACTIONS.concat();
    // Users create and delete their requests themselves.
    rights.retain(|Right(_, resource)| !resource.ends_with(GROUP));
    rights.push(Right("get", "workflowtemplates.argoproj.io"));
    rights.push(Right("get", "cronworkflows.argoproj.io"));
    rights
}

#[derive(Debug, PartialEq)]
pub struct Report {
    /// Each as a [`Right`] prints.
    pub lacking: Vec<String>,
    /// Whether the user has groups that the installation may not impersonate.
    pub left_out_groups: bool,
}

impl Report {
    /// Reads a report from a status's message, if that is one.
    pub fn parse(message: &str) -> Option<Self> {
        let rest = message.strip_prefix(OPENING)?;
        let lacking = match rest.trim_end_matches(SOME_GROUPS_LEFT_OUT) {
            NOTHING => Vec::new(),
            list => list.split(", ").map(str::to_owned).collect(),
        };
        Some(Self {
            lacking,
            left_out_groups: rest.ends_with(SOME_GROUPS_LEFT_OUT),
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.lacking.is_empty() {
            write!(formatter, "{OPENING}{NOTHING}")?;
        } else {
            write!(formatter, "{OPENING}{}", self.lacking.join(", "))?;
        }
        if self.left_out_groups {
            formatter.write_str(SOME_GROUPS_LEFT_OUT)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_is_read_as_it_was_written() {
        let all: Vec<String> = rights().iter().map(Right::to_string).collect();
        for count in [0, 1, all.len()] {
            for left_out_groups in [false, true] {
                let report = Report {
                    lacking: all[..count].to_vec(),
                    left_out_groups,
                };
                assert_eq!(Report::parse(&report.to_string()), Some(report));
            }
        }
        assert_eq!(Report::parse("pods \"doctor-a\" not found"), None);
    }
}
