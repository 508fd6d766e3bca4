//! The reference page of condition types and reasons, from the doc comments of their enums.

use stepshell_crds::{ConditionType, DifferenceReason, Reason, WarningReason};
use strum::{EnumMessage, IntoEnumIterator};

pub fn page() -> String {
    let introduction = "Programs can match these words in a status. A later release may add more, \
                        so accept words that are not listed here.\n";
    let sections = [
        introduction.to_owned(),
        section::<ConditionType>("Condition types", "status.conditions[].type"),
        section::<Reason>("Condition reasons", "status.conditions[].reason"),
        section::<WarningReason>("Warnings of a DebugRun", "status.warnings[].reason"),
        section::<DifferenceReason>("Differences of a DebugRun", "status.differences[].reason"),
    ];
    sections.join("\n")
}

fn section<Word>(title: &str, field: &str) -> String
where
    Word: IntoEnumIterator + EnumMessage + AsRef<str>,
{
    let mut section = format!("## {title}\n\n| `{field}` | Meaning |\n| --- | --- |\n");
    for word in Word::iter() {
        let name = word.as_ref();
        let Some(comment) = word.get_documentation() else {
            panic!("{name} has no doc comment");
        };
        let meaning = comment.trim().replace('\n', " ");
        section += &format!("| `{name}` | {meaning} |\n");
    }
    section
}
