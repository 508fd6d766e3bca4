//! The web server's metrics. Labels come from closed sets, never from names or messages.

use std::time::Instant;

use actix_web::body::MessageBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::middleware::Next;
use actix_web::web;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::app::App;

pub(crate) struct Metrics {
    requests: Family<[(&'static str, String); 2], Histogram>,
    logins: Family<[(&'static str, &'static str); 1], Counter>,
    pub open_terminals: Gauge,
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        let metrics = Self {
            requests: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.005, 4.0, 7))
            }),
            logins: Family::default(),
            open_terminals: Gauge::default(),
        };
        registry.register(
            "http_request_seconds",
            "Requests, by route and status code",
            metrics.requests.clone(),
        );
        registry.register("logins", "Logins, by result", metrics.logins.clone());
        registry.register(
            "open_terminals",
            "Terminals that this replica holds",
            metrics.open_terminals.clone(),
        );
        metrics
    }

    pub fn login(&self, result: &'static str) {
        self.logins.get_or_create(&[("result", result)]).inc();
    }
}

pub(crate) async fn measure(
    app: web::Data<App>,
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    let started = Instant::now();
    let response = next.call(request).await?;
    let route = response
        .request()
        .match_pattern()
        .unwrap_or_else(|| "other".to_owned());
    let labels = [
        ("route", route),
        ("code", response.status().as_str().to_owned()),
    ];
    app.metrics
        .requests
        .get_or_create(&labels)
        .observe(started.elapsed().as_secs_f64());
    Ok(response)
}
