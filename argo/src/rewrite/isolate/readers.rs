//! Finding the readers of what the moved writers write.
//!
//! Keys are compared first, through an index, and the order of steps is worked out only for the
//! few writers that are left. So a long chain of steps does not cost the square of its length.

use super::artifacts::{self, KeyedArtifact};
use super::keys::{KeyIndex, KeyPattern, Overlap};
use super::order::RunOrder;
use super::resolve::KeyResolver;
use crate::graph::TemplateGraph;

#[derive(Default)]
pub(super) struct Readers {
    /// These read an earlier writer's object in every call.
    pub certain: Vec<KeyedArtifact>,
    /// These may, or do in some calls only.
    pub possible: Vec<KeyedArtifact>,
}

/// Finds the readers that come after one of these writers and read its object.
pub(super) fn of(graph: &TemplateGraph, writers: &[KeyedArtifact]) -> Readers {
    let mut readers = Readers::default();
    let candidates = artifacts::readers(graph);
    if writers.is_empty() || candidates.is_empty() {
        return readers;
    }
    let live_calls = graph.live_calls();
    let resolver = KeyResolver::new(graph, &live_calls);
    let order = RunOrder::new(graph, &live_calls);
    let mut written = KeyIndex::new();
    for writer in writers {
        for key in resolver.values_of(writer) {
            written.insert(KeyPattern::new(&key), writer);
        }
    }
    for reader in candidates {
        let in_each_call: Vec<Overlap> = resolver
            .values_of(&reader)
            .iter()
            .map(|key| overlap_with_earlier(&reader, &KeyPattern::new(key), &written, &order))
            .collect();
        if in_each_call.iter().all(|one| *one == Overlap::Certain) {
            readers.certain.push(reader);
        } else if in_each_call.iter().any(|one| *one != Overlap::None) {
            readers.possible.push(reader);
        }
    }
    readers
}

/// The strongest overlap between one value of a reader's key and the key of an earlier writer.
fn overlap_with_earlier(
    reader: &KeyedArtifact,
    key: &KeyPattern,
    written: &KeyIndex<&KeyedArtifact>,
    order: &RunOrder,
) -> Overlap {
    for overlap in [Overlap::Certain, Overlap::Possible] {
        let mut writers = written.find(key, overlap);
        writers.retain(|writer| writer.may_share_bucket(reader));
        if !writers.is_empty() && order.any_may_precede(&writers, reader) {
            return overlap;
        }
    }
    Overlap::None
}
