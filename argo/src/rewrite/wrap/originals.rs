//! Learning an image's own command from a pod of the original, into which Argo wrote it.

use std::cell::OnceCell;

use serde_json::Value;

use crate::json::Json;
use crate::rewrite::calls::Site;
use crate::rewrite::only_node::OnlyNode;
use crate::rewrite::source::{Source, require};
use crate::rewrite::{Objects, Stop};
use crate::{ArgoKind, ArgoObject, Node, agent};

pub(in crate::rewrite) struct Originals<'a> {
    source: &'a Source,
    only_node: Option<&'a OnlyNode>,
    objects: &'a Objects,
    nodes: OnceCell<Vec<Node>>,
    /// The pointer of a container that has been given another image.
    with_new_image: Option<String>,
}

impl<'a> Originals<'a> {
    pub fn new(
        source: &'a Source,
        only_node: Option<&'a OnlyNode>,
        objects: &'a Objects,
        with_new_image: Option<String>,
    ) -> Self {
        Self {
            source,
            only_node,
            objects,
            nodes: OnceCell::new(),
            with_new_image,
        }
    }

    /// The command and the arguments that this container had. None where its image may be another now.
    pub(super) fn command(
        &self,
        spec: &Value,
        site: &Site,
        container: &str,
        name: &str,
    ) -> Result<Option<[Vec<Value>; 2]>, Stop> {
        let image = spec.at(container).text("/image").unwrap_or_default();
        let nodes = self
            .nodes
            .get_or_init(|| self.source.workflow.nodes().unwrap_or_default());
        let is_this_template = |node: &&Node| {
            node.type_ == "Pod"
                && if node.template().is_empty() {
                    node.bare_name() == site.name
                } else {
                    node.template() == site.name
                }
        };
        let is_chosen = |node: &&Node| {
            self.only_node.is_some_and(|only| {
                only.node.id == node.id
                    || (only.node.type_ == "Retry" && only.node.children.contains(&node.id))
            })
        };
        let candidates = || nodes.iter().rev().filter(is_this_template);
        let chosen = candidates().find(is_chosen);
        let pod_name = chosen
            .or_else(|| candidates().next())
            .and_then(|node| self.source.workflow.pod_name(node));
        let Some(pod_name) = pod_name.filter(|_| self.with_new_image.as_deref() != Some(container))
        else {
            return Ok(None);
        };

        let pod = require(
            self.objects,
            &ArgoObject {
                kind: ArgoKind::Pod,
                name: pod_name,
            },
        )?;
        let is_ours = pod
            .items("/metadata/ownerReferences")
            .iter()
            .any(|owner| owner.text("/uid") == self.source.workflow.metadata.uid.as_deref());
        // A mirror may have put its own host before the image's name.
        let has_same_image = |original: &&Value| {
            original.text("/image").is_some_and(|had| {
                had == image
                    || had.ends_with(&format!("/{image}"))
                    || (image.contains("{{") && chosen.is_some())
            })
        };
        let original = pod
            .items("/spec/containers")
            .iter()
            .filter(|original| is_ours && original.at("/name") == name)
            .find(has_same_image);
        Ok(original.and_then(|original| {
            let mut words = after_separator(original.items("/command"))?;
            if words
                .first()
                .is_some_and(|program| program == agent::PROGRAM)
            {
                words = after_separator(words)?;
            }
            Some([words.to_vec(), original.items("/args").to_vec()])
        }))
    }
}

fn after_separator(words: &[Value]) -> Option<&[Value]> {
    words
        .iter()
        .position(|word| word == "--")
        .map(|separator| &words[separator + 1..])
}
