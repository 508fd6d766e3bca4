//! The containers that run a template's own commands, as against sidecars and init containers.

use serde_json::Value;

use super::parts::TemplateId;
use crate::json::Json;

/// One main container of one template.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct ContainerId {
    pub template: TemplateId,
    pub slot: ContainerSlot,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) struct MainContainer {
    /// Its name in the pod.
    pub name: String,
    pub slot: ContainerSlot,
}

/// Where in a template a main container is written.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) enum ContainerSlot {
    Container,
    Script,
    /// At this position in a `containerSet`.
    SetMember(usize),
}

impl ContainerSlot {
    /// The container in this slot of a template or of `templateDefaults`, or null.
    pub fn of(self, template: &Value) -> &Value {
        match self {
            Self::Container => &template["container"],
            Self::Script => &template["script"],
            Self::SetMember(index) => &template["containerSet"]["containers"][index],
        }
    }

    pub fn of_mut(self, template: &mut Value) -> Option<&mut Value> {
        match self {
            Self::Container => template.get_mut("container"),
            Self::Script => template.get_mut("script"),
            Self::SetMember(index) => template
                .items_mut("/containerSet/containers")
                .get_mut(index),
        }
    }
}

/// Lists a template's main containers. A template that has none cannot pause.
pub(crate) fn main_containers(template: &Value) -> Vec<MainContainer> {
    let mut containers = Vec::new();
    for slot in [ContainerSlot::Container, ContainerSlot::Script] {
        if slot.of(template).is_object() {
            let name = "main".to_owned();
            containers.push(MainContainer { name, slot });
        }
    }
    let members = template.items("/containerSet/containers");
    for (index, member) in members.iter().enumerate() {
        if let Some(name) = member.text("/name") {
            containers.push(MainContainer {
                name: name.to_owned(),
                slot: ContainerSlot::SetMember(index),
            });
        }
    }
    containers
}
