//! Fetching the objects that a rewrite reads. No other part of the rewriter waits for anything.
//!
//! Each fetch takes a right that the user may lack, so an object is fetched only once it is known
//! to be needed, and at most once.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;
use stepshell_crds::{DebugRunSpec, WarningReason};

use super::import::{self, Import};
use super::messages::Warnings;
use super::refusal::Refusal;
use super::source::{self, Source};
use crate::graph::{TemplateGraph, TemplateReference};
use crate::object::ArgoObject;

/// A workflow that draws on more objects than this is refused, to bound the calls made for it.
const MAX_OBJECTS: usize = 64;

/// Argo's objects, by address.
pub type Objects = BTreeMap<ArgoObject, Value>;

#[derive(Debug)]
pub enum PrepareError<E> {
    /// An object that the copy cannot do without could not be fetched.
    Fetch(E),
    /// The run cannot be made as asked, for this reason.
    Refused(String),
}

impl<E> From<Refusal> for PrepareError<E> {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal.0)
    }
}

/// The caller's way to fetch an object, and all that it has fetched.
pub(super) struct Gatherer<Fetch> {
    fetch: Fetch,
    /// A pod that could not be had is null.
    pub objects: Objects,
}

impl<E, Fetching, Fetch> Gatherer<Fetch>
where
    Fetching: Future<Output = Result<Value, E>>,
    Fetch: Fn(ArgoObject) -> Fetching,
{
    pub fn new(fetch: Fetch) -> Self {
        Self {
            fetch,
            objects: Objects::new(),
        }
    }

    /// Fetches what a run copies, and the WorkflowTemplate that holds its spec if Argo stored none.
    pub async fn source(
        &mut self,
        run: &DebugRunSpec,
        now: Timestamp,
    ) -> Result<Source, PrepareError<E>> {
        let address = source::source_of(run)?;
        let object = self.object(&address).await?;
        let mut workflow = source::as_workflow(run, &address, object, now)?;
        let set_aside = source::set_stored_templates_aside(run, &address, &mut workflow)?;
        let base = match source::missing_base(&workflow) {
            Some(base) => Some(self.object(&base).await?),
            None => None,
        };
        Ok(Source::new(workflow, base, set_aside)?)
    }

    /// Supplies an import with each template that it asks for, until it is done.
    pub async fn supply(
        &mut self,
        mut import: Import,
        graph: &mut TemplateGraph,
        source: &Source,
        warnings: &mut Warnings,
    ) -> Result<(), PrepareError<E>> {
        while let Some(reference) = import.next_missing(graph) {
            let template = self.template(&reference, source, warnings).await?;
            import.add(graph, reference, template);
        }
        Ok(())
    }

    /// Finds a referenced template as it ran, or else as its owner has it today.
    async fn template(
        &mut self,
        reference: &TemplateReference,
        source: &Source,
        warnings: &mut Warnings,
    ) -> Result<Value, PrepareError<E>> {
        if let Some(stored) = source.stored_template(reference) {
            return Ok(stored.clone());
        }
        let name = &reference.name;
        let address = ArgoObject::from(&reference.owner);
        if !source.workflow.status.stored_templates.is_empty() {
            warnings.add(
                WarningReason::CurrentTemplate,
                format!(
                    "the original stored no copy of template {name}, so today's {address} \
                     supplies it"
                ),
            );
        }
        let owner = self.object(&address).await?;
        Ok(import::template_of(&address, owner, name)?)
    }

    /// Fetches pods of the original. The copy can do without them, so a failure is no error.
    pub async fn pods(&mut self, pods: Vec<ArgoObject>) {
        for pod in pods {
            if self.objects.len() > MAX_OBJECTS {
                return;
            }
            if !self.objects.contains_key(&pod) {
                let fetching = (self.fetch)(pod.clone());
                self.objects.insert(pod, fetching.await.unwrap_or_default());
            }
        }
    }

    async fn object(&mut self, address: &ArgoObject) -> Result<&Value, PrepareError<E>> {
        if !self.objects.contains_key(address) {
            let fetching = (self.fetch)(address.clone());
            let object = fetching.await.map_err(PrepareError::Fetch)?;
            self.objects.insert(address.clone(), object);
        }
        if self.objects.len() > MAX_OBJECTS {
            return Err(PrepareError::Refused(format!(
                "the workflow draws on more than {MAX_OBJECTS} WorkflowTemplates, which is the \
                 limit"
            )));
        }
        Ok(&self.objects[address])
    }
}
