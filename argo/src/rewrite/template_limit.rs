//! Keeping the copy within the number of templates that Argo's full CRDs allow. Writing referenced
//! templates in can take it past that, although the original was well within.

use std::collections::BTreeSet;

use stepshell_crds::WarningReason;

use super::messages::Warnings;
use crate::graph::{TemplateGraph, TemplateId};

const MAX_TEMPLATES: usize = 200;

/// Drops the templates that cannot run from a copy that has too many.
///
/// One that still has too many is not refused, as Argo's minimal CRDs have no limit.
pub(super) fn fit(graph: &mut TemplateGraph, warnings: &mut Warnings) {
    if graph.named_templates().len() <= MAX_TEMPLATES {
        return;
    }
    let live_templates: BTreeSet<TemplateId> = graph.live_templates().into_iter().collect();
    graph.retain_templates(&live_templates);
    let count = graph.named_templates().len();
    if count > MAX_TEMPLATES {
        warnings.add(
            WarningReason::ManyTemplates,
            format!(
                "with the templates that it refers to written in, the copy has {count}, and Argo's \
                 full CRDs allow {MAX_TEMPLATES}; if the cluster refuses it, run one step alone"
            ),
        );
    }
}
