//! The address that a request came from, for the audit lines.

use std::net::{IpAddr, SocketAddr};

use actix_web::{HttpRequest, web};
use ipnet::IpNet;

/// The networks whose X-Forwarded-For is believed.
pub(crate) struct TrustedProxies(pub Vec<IpNet>);

/// Gives the address of the client that made a request, looking past trusted proxies.
pub(crate) fn address(request: &HttpRequest) -> Option<IpAddr> {
    let trusted = request.app_data::<web::Data<TrustedProxies>>()?;
    let peer = request.peer_addr()?.ip();
    let lines: Vec<_> = request
        .headers()
        .get_all("x-forwarded-for")
        .map(|line| String::from_utf8_lossy(line.as_bytes()))
        .collect();
    Some(behind_proxies(peer, &lines.join(","), &trusted.0))
}

/// Walks X-Forwarded-For from its end, for as long as the one who wrote the entry is trusted.
///
/// Each proxy appends whom it heard from, so only the end of the list is beyond a client's reach.
fn behind_proxies(peer: IpAddr, forwarded_for: &str, trusted: &[IpNet]) -> IpAddr {
    let mut sender = peer.to_canonical();
    for entry in forwarded_for.rsplit(',') {
        if !trusted.iter().any(|network| network.contains(&sender)) {
            break;
        }
        match parse_address(entry.trim()) {
            Some(address) => sender = address.to_canonical(),
            None => break,
        }
    }
    sender
}

/// Reads an address, with or without a port.
fn parse_address(text: &str) -> Option<IpAddr> {
    match text.parse::<SocketAddr>() {
        Ok(with_port) => Some(with_port.ip()),
        Err(_) => text.parse().ok(),
    }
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
