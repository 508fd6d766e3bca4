//! The port for probes, which users never reach.

use std::net::TcpListener;

use actix_web::{App, HttpResponse, HttpServer, web};
use tokio_util::sync::CancellationToken;

pub async fn serve(
    listener: TcpListener,
    readiness: impl Fn() -> Result<(), String> + Clone + Send + 'static,
    shutdown: CancellationToken,
) -> std::io::Result<()> {
    let routes = move || {
        let readiness = readiness.clone();
        let ready = move || {
            std::future::ready(match readiness() {
                Ok(()) => HttpResponse::Ok().body("ok\n"),
                Err(problem) => HttpResponse::ServiceUnavailable().body(problem + "\n"),
            })
        };
        App::new().route("/healthz", web::get().to(async || "ok\n")).route("/readyz", web::get().to(ready))
    };
    HttpServer::new(routes)
        .workers(1)
        .shutdown_timeout(1)
        .shutdown_signal(shutdown.cancelled_owned())
        .listen(listener)?
        .run()
        .await
}
