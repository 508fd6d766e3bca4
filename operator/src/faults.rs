//! The operator's own failures, each of which is logged and counted.
//!
//! A request that is refused, or asks for the impossible, is no fault: its status tells of that.

use std::fmt::Display;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;
use stepshell_crds::Request;

/// The code with which the API server ends a watch that has to list again, which is routine.
pub(crate) const WATCH_EXPIRED: u16 = 410;

/// The work that failed. All of it is tried again.
#[derive(Clone, Copy)]
pub(crate) enum Fault {
    /// A call made to carry out a request.
    Request,
    /// Reading the guard, writing a status, or deleting a finished object.
    Bookkeeping,
    /// Watching the requests of one kind.
    Watch,
    /// Watching a run's workflow and pods, or reading their logs.
    Follow,
}

#[derive(Clone, Default)]
pub(crate) struct Faults {
    counts: Family<[(&'static str, String); 2], Counter>,
}

impl Fault {
    fn label(self) -> &'static str {
        match self {
            Self::Request => "request",
            Self::Bookkeeping => "bookkeeping",
            Self::Watch => "watch",
            Self::Follow => "follow",
        }
    }

    fn log_message(self) -> &'static str {
        match self {
            Self::Request => "a call for a request failed",
            Self::Bookkeeping => "reconcile failed",
            Self::Watch => "cannot watch our resources; are the CRDs installed?",
            Self::Follow => "cannot follow a run",
        }
    }
}

impl Faults {
    pub fn register(registry: &mut Registry) -> Self {
        let faults = Self::default();
        let help = "Failures of the operator's own work, by kind and work";
        registry.register("faults", help, faults.counts.clone());
        faults
    }

    /// Logs and counts a fault. `object` is `NAMESPACE/NAME`, or empty if it concerns the whole kind.
    pub fn report<Kind: Request>(&self, fault: Fault, object: &str, error: &impl Display) {
        let kind = Kind::kind(&()).into_owned();
        let error = error.to_string();
        tracing::warn!(kind, object, error, "{}", fault.log_message());
        let labels = [("kind", kind), ("work", fault.label().to_owned())];
        self.counts.get_or_create(&labels).inc();
    }
}

#[cfg(test)]
mod tests {
    use prometheus_client::encoding::text::encode;
    use stepshell_crds::DebugRun;

    use super::*;

    #[test]
    fn faults_are_counted_without_names() {
        let mut registry = Registry::default();
        let faults = Faults::register(&mut registry);
        faults.report::<DebugRun>(Fault::Request, "etl/a", &"timed out");
        faults.report::<DebugRun>(Fault::Request, "etl/b", &"refused");
        let mut text = String::new();
        encode(&mut text, &registry).unwrap();
        assert!(text.contains(r#"faults_total{kind="DebugRun",work="request"} 2"#));
    }
}
