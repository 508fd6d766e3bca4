//! A local copy of what one watch shows, and of what last went wrong with it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kube::ResourceExt;
use kube_runtime::watcher::{self, Event};
use stepshell_access::ApiError;

/// The objects of one watch, by UID.
pub(super) struct Mirror<T> {
    pub objects: BTreeMap<String, Arc<T>>,
    relisted: BTreeSet<String>,
    pub is_listed: bool,
    pub obstacle: Option<ApiError>,
}

impl<T: ResourceExt> Mirror<T> {
    pub fn new() -> Self {
        Self {
            objects: BTreeMap::new(),
            relisted: BTreeSet::new(),
            is_listed: false,
            obstacle: None,
        }
    }

    pub fn apply(&mut self, event: watcher::Result<Event<T>>, is_wanted: impl Fn(&T) -> bool) {
        match event {
            Err(error) => return self.obstacle = Some(watch_obstacle(error)),
            // Sent before each attempt to list, so it does not show that the obstacle is gone.
            Ok(Event::Init) => return self.relisted.clear(),
            Ok(Event::InitDone) => {
                self.objects.retain(|uid, _| self.relisted.contains(uid));
                self.is_listed = true;
            }
            Ok(Event::Apply(object) | Event::InitApply(object)) if is_wanted(&object) => {
                let uid = object.uid().unwrap_or_default();
                self.relisted.insert(uid.clone());
                self.objects.insert(uid, Arc::new(object));
            }
            Ok(Event::Apply(object) | Event::InitApply(object) | Event::Delete(object)) => {
                let uid = object.uid().unwrap_or_default();
                self.relisted.remove(&uid);
                self.objects.remove(&uid);
            }
        }
        self.obstacle = None;
    }
}

fn watch_obstacle(error: watcher::Error) -> ApiError {
    match error {
        watcher::Error::InitialListFailed(cause)
        | watcher::Error::WatchStartFailed(cause)
        | watcher::Error::WatchFailed(cause) => cause.into(),
        other => ApiError::new(502, other.to_string()),
    }
}
