//! The address that a request came from, for the audit lines.

use std::net::{IpAddr, SocketAddr};

use actix_web::HttpRequest;
use ipnet::IpNet;

use crate::app::App;

pub(crate) fn address(app: &App, request: &HttpRequest) -> Option<IpAddr> {
    let lines = request
        .headers()
        .get_all("x-forwarded-for")
        .map(|line| String::from_utf8_lossy(line.as_bytes()));
    Some(behind_proxies(
        request.peer_addr()?.ip(),
        &Vec::from_iter(lines).join(","),
        &app.settings.trusted_proxies,
    ))
}

/// Each proxy appends whom it heard from, so the list is believed from its end, as far as the speakers are trusted.
fn behind_proxies(peer: IpAddr, forwarded_for: &str, trusted: &[IpNet]) -> IpAddr {
    let parse = |text: &str| {
        text.parse()
            .ok()
            .or_else(|| text.parse().ok().map(|socket: SocketAddr| socket.ip()))
    };
    let mut hops = forwarded_for.rsplit(',').map_while(|hop| parse(hop.trim()));
    let mut speaker = peer.to_canonical();
    while trusted.iter().any(|network| network.contains(&speaker))
        && let Some(hop) = hops.next()
    {
        speaker = hop.to_canonical();
    }
    speaker
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn only_trusted_proxies_are_believed() {
        let table = [
            ("192.0.2.1", "198.51.100.1", "192.0.2.1"),
            ("10.0.0.1", "", "10.0.0.1"),
            ("::ffff:10.0.0.1", "198.51.100.1", "198.51.100.1"),
            (
                "10.0.0.1",
                "203.0.113.9, 198.51.100.1:4711, 10.0.0.2",
                "198.51.100.1",
            ),
            ("10.0.0.1", "203.0.113.9, nonsense", "10.0.0.1"),
        ];
        for (peer, header, expected) in table {
            assert_eq!(
                behind_proxies(
                    peer.parse().unwrap(),
                    header,
                    &["10.0.0.0/8".parse().unwrap()]
                )
                .to_string(),
                expected
            );
        }
    }

    proptest! {
        #[test]
        fn nothing_that_a_client_claims_changes_its_address(claimed in r"(10\.0\.0\.3|203\.0\.113\.9|[,: \[\]]|\PC){0,12}") {
            let header = format!("{claimed}, 198.51.100.1, 10.0.0.2");
            let address = behind_proxies([10, 0, 0, 1].into(), &header, &["10.0.0.0/8".parse().unwrap()]);
            prop_assert_eq!(address.to_string(), "198.51.100.1");
        }
    }
}
