//! Addresses to listen on, written as in Go: `:8080` or `host:8080`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::str::FromStr;

use anyhow::{Context, ensure};

const EXPECTED: &str = "give a port with or without an IP address, such as :8080 or 127.0.0.1:8080";
const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ListenAddress {
    /// None means every interface.
    host: Option<IpAddr>,
    port: u16,
}

impl FromStr for ListenAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (host, port) = text.rsplit_once(':').ok_or(EXPECTED)?;
        let host = match host {
            "" => None,
            "localhost" => Some(LOOPBACK),
            address => {
                let without_brackets = address.trim_matches(['[', ']']);
                Some(without_brackets.parse().map_err(|_| EXPECTED)?)
            }
        };
        let port = port.parse().map_err(|_| EXPECTED)?;
        Ok(Self { host, port })
    }
}

impl ListenAddress {
    /// Narrows "every interface" to loopback, and refuses an address that other machines can reach.
    pub fn loopback_only(self) -> anyhow::Result<Self> {
        let host = self.host.unwrap_or(LOOPBACK);
        ensure!(host.is_loopback(), "{host} is not a loopback address");
        Ok(Self {
            host: Some(host),
            ..self
        })
    }

    /// The address at which others reach this port: at `ip` if that is given, or else at our own host.
    pub fn as_seen_at(self, ip: Option<IpAddr>) -> SocketAddr {
        let host = ip.or(self.host).unwrap_or(LOOPBACK);
        SocketAddr::new(host, self.port)
    }

    pub fn bind(self) -> anyhow::Result<TcpListener> {
        let bound = match self.host {
            Some(host) => TcpListener::bind((host, self.port)),
            // The IPv6 wildcard takes IPv4 too, where the machine has IPv6 at all.
            None => TcpListener::bind((Ipv6Addr::UNSPECIFIED, self.port))
                .or_else(|_| TcpListener::bind((Ipv4Addr::UNSPECIFIED, self.port))),
        };
        bound.with_context(|| format!("cannot listen on port {}", self.port))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn any_socket_address_is_read_as_itself(host: IpAddr, port: u16) {
            let address = SocketAddr::new(host, port);
            prop_assert_eq!(address.to_string().parse::<ListenAddress>().unwrap().as_seen_at(None), address);
        }
    }
}
