//! What a template was called in the original workflow, and which object it came from.
//!
//! Importing or copying a template may rename it, so both facts are kept in its annotations.

use stepshell_crds::TemplateOwner;

use super::parts::TemplateId;
use super::template_graph::TemplateGraph;
use crate::labels;

impl TemplateGraph {
    /// The name by which users know a template. An inline template goes by its step's.
    pub fn original_name(&self, template: TemplateId) -> &str {
        if let Some(name) = self.annotation(template, labels::TEMPLATE) {
            return name;
        }
        let named = match self.enclosing_step(template) {
            Some(step) => &step.body,
            None => self.body(template),
        };
        named["name"].as_str().unwrap_or_default()
    }

    /// The object that a template was imported from. None for one of the spec's own.
    pub fn imported_from(&self, template: TemplateId) -> Option<TemplateOwner> {
        let key = self.annotation(template, labels::TEMPLATE_OWNER);
        if let Some(owner) = key.and_then(parse_owner_key) {
            return Some(owner);
        }
        self.imported_from(self.enclosing_step(template)?.template)
    }

    fn annotation(&self, template: TemplateId, key: &str) -> Option<&str> {
        self.body(template)["metadata"]["annotations"][key].as_str()
    }
}

/// Spells an owner as Argo's stored templates and our annotation do: `namespaced/NAME` or
/// `cluster/NAME`.
pub(crate) fn owner_key(owner: &TemplateOwner) -> String {
    if owner.cluster_scope {
        format!("cluster/{}", owner.name)
    } else {
        format!("namespaced/{}", owner.name)
    }
}

pub(crate) fn parse_owner_key(key: &str) -> Option<TemplateOwner> {
    let (scope, name) = key.split_once('/')?;
    let cluster_scope = match scope {
        "cluster" => true,
        "namespaced" => false,
        _ => return None,
    };
    Some(TemplateOwner {
        name: name.to_owned(),
        cluster_scope,
    })
}
