//! The port for metrics and probes, which users never reach.

use std::net::TcpListener;

use actix_web::{App, HttpResponse, HttpServer, web};
use prometheus_client::registry::Registry;
use tokio_util::sync::CancellationToken;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Serves `/metrics`, `/healthz` and `/readyz` until `shutdown`. `readiness` says why not, if the
/// process is not ready.
pub async fn serve(
    listener: TcpListener,
    registry: Registry,
    readiness: impl Fn() -> Result<(), String> + Clone + Send + 'static,
    shutdown: CancellationToken,
) -> std::io::Result<()> {
    let registry = web::Data::new(registry);
    let routes = move || {
        let readiness = readiness.clone();
        App::new()
            .app_data(registry.clone())
            .route("/metrics", web::get().to(metrics))
            .route("/healthz", web::get().to(async || "ok\n"))
            .route(
                "/readyz",
                web::get().to(move || report_readiness(readiness())),
            )
    };
    HttpServer::new(routes)
        .workers(1)
        .shutdown_timeout(1)
        .shutdown_signal(shutdown.cancelled_owned())
        .listen(listener)?
        .run()
        .await
}

async fn report_readiness(readiness: Result<(), String>) -> HttpResponse {
    match readiness {
        Ok(()) => HttpResponse::Ok().body("ok\n"),
        Err(problem) => HttpResponse::ServiceUnavailable().body(problem + "\n"),
    }
}

async fn metrics(registry: web::Data<Registry>) -> HttpResponse {
    let mut text = String::new();
    match prometheus_client::encoding::text::encode(&mut text, &registry) {
        Ok(()) => HttpResponse::Ok().content_type(OPEN_METRICS).body(text),
        Err(error) => HttpResponse::InternalServerError().body(error.to_string()),
    }
}
