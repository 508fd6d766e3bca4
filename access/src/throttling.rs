//! Sending a call again after the API server has said that it is too busy.
//!
//! Only a 429 is retried. It means that nothing was done, so it is safe to repeat even a POST.

use std::time::Duration;

use http::header::RETRY_AFTER;
use http::{HeaderMap, Request, Response, StatusCode};
use kube::client::Body;

const MAX_RETRIES: u32 = 5;
/// All the waits of one call together. It is under a call's deadline, so that the caller gets the
/// API server's words and not a timeout.
const MAX_TOTAL_WAIT: Duration = Duration::from_secs(20);
const DEFAULT_WAIT: Duration = Duration::from_secs(1);

/// Sends a request by `send`, and again after each 429, within the limits.
pub(crate) async fn send_patiently<B, E, Sending>(
    request: Request<Body>,
    send: impl Fn(Request<Body>) -> Sending,
) -> Result<Response<B>, E>
where
    Sending: Future<Output = Result<Response<B>, E>>,
{
    let (head, body) = request.into_parts();
    let mut time_left = MAX_TOTAL_WAIT;
    for _ in 0..MAX_RETRIES {
        // A streamed body can be sent only once.
        let Some(copy) = body.try_clone() else {
            break;
        };
        let response = send(Request::from_parts(head.clone(), copy)).await?;
        let wait = wait_asked_for(response.headers());
        if response.status() != StatusCode::TOO_MANY_REQUESTS || wait > time_left {
            return Ok(response);
        }
        drop(response);
        time_left -= wait;
        tokio::time::sleep(wait).await;
    }
    send(Request::from_parts(head, body)).await
}

/// Reads Retry-After, which the API server gives in seconds.
fn wait_asked_for(headers: &HeaderMap) -> Duration {
    let text = headers
        .get(RETRY_AFTER)
        .and_then(|value| value.to_str().ok());
    match text.and_then(|text| text.parse().ok()) {
        Some(seconds) => Duration::from_secs(seconds),
        None => DEFAULT_WAIT,
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[tokio::test]
    async fn only_a_429_is_sent_again_whole_and_within_the_limits() {
        // The first answers' code, number and Retry-After; then the outcome, and the calls made.
        for (code, count, retry_after, outcome, calls) in [
            (429, 2, "0", 201, 3),
            (429, 99, "0", 429, 6),
            (429, 1, "21", 429, 1),
            (503, 1, "0", 503, 1),
        ] {
            let sent = Cell::new(0);
            let send = |request: Request<Body>| {
                sent.set(sent.get() + 1);
                let status = if sent.get() <= count { code } else { 201 };
                async move {
                    assert_eq!(request.headers()["impersonate-user"], "alice");
                    assert_eq!(request.into_body().collect_bytes().await.unwrap(), "{}");
                    let response = Response::builder().status(status);
                    response.header(RETRY_AFTER, retry_after).body(())
                }
            };
            let request = Request::post("/").header("impersonate-user", "alice");
            let request = request.body(Body::from(b"{}".to_vec())).unwrap();
            let response = send_patiently(request, send).await.unwrap();
            assert_eq!((response.status().as_u16(), sent.get()), (outcome, calls));
        }
    }

    #[test]
    fn a_wait_that_is_not_in_seconds_is_the_default() {
        for (text, seconds) in [("7", 7), ("-1", 1), ("soon", 1)] {
            let headers = HeaderMap::from_iter([(RETRY_AFTER, text.parse().unwrap())]);
            assert_eq!(wait_asked_for(&headers), Duration::from_secs(seconds));
        }
    }
}
