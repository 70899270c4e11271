//! Which proxy a request goes through, by the variables that curl reads.
//!
//! ureq's own choice would send `http` through `https_proxy`, and take a mistyped proxy for none.

use std::net::IpAddr;

use ureq::Proxy;

use super::fault::Fault;
use crate::stream::Url;

pub struct Proxies {
    http: Option<Result<Proxy, Fault>>,
    https: Option<Result<Proxy, Fault>>,
    /// Domains, addresses and networks, in lower case.
    exempt: Vec<String>,
}

impl Proxies {
    pub fn of_system() -> Self {
        let mut proxies = Self::from_variables(|name| std::env::var(name).ok());
        if proxies.http.is_none() && proxies.https.is_none() {
            // On Windows, this reads the system's settings.
            proxies.http = Proxy::try_from_env().map(Ok);
            proxies.https = proxies.http.clone();
        }
        proxies
    }

    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let value = |name: &str| {
            [name.to_owned(), name.to_uppercase()]
                .iter()
                .filter_map(|name| variable(name))
                .find(|text| !text.is_empty())
        };
        let proxy = |name: &'static str| Some(Proxy::new(value(name)?.trim()).map_err(|_| Fault::BadProxy(name)));
        let exempt = value("no_proxy").unwrap_or_default().to_lowercase();
        Self {
            http: proxy("http_proxy").or_else(|| proxy("all_proxy")),
            https: proxy("https_proxy").or_else(|| proxy("all_proxy")),
            exempt: exempt.split([',', ' ']).filter(|entry| !entry.is_empty()).map(str::to_owned).collect(),
        }
    }

    /// This computer is always reached directly, as browsers do it: a proxy would take it for itself.
    pub fn route(&self, url: &Url) -> Result<Option<Proxy>, Fault> {
        let host = url.host();
        let is_local = host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        if is_local || self.exempt.iter().any(|entry| covers(entry, host)) {
            return Ok(None);
        }
        if url.is_secure { &self.https } else { &self.http }.clone().transpose()
    }
}

fn covers(entry: &str, host: &str) -> bool {
    let domain = entry.trim_start_matches(['*', '.']);
    let is_in_domain = host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    entry == "*" || is_in_domain || is_in_network(entry, host) == Some(true)
}

fn is_in_network(network: &str, host: &str) -> Option<bool> {
    let (first, prefix) = network.split_once('/')?;
    let shared_bits = match (first.parse().ok()?, host.parse().ok()?) {
        (IpAddr::V4(first), IpAddr::V4(host)) => (first.to_bits() ^ host.to_bits()).leading_zeros(),
        (IpAddr::V6(first), IpAddr::V6(host)) => (first.to_bits() ^ host.to_bits()).leading_zeros(),
        _ => return None,
    };
    Some(shared_bits >= prefix.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_scheme_has_its_proxy_and_some_hosts_none() {
        let proxies = Proxies::from_variables(|name| match name {
            "HTTPS_PROXY" => Some("secure.invalid:1".into()),
            "all_proxy" => Some("socks5://other.invalid:2".into()),
            "no_proxy" => Some("Near.invalid, .b.invalid,192.0.2.0/24".into()),
            _ => None,
        });
        let port = |url: &str| proxies.route(&Url::parse(url).unwrap()).unwrap().map(|proxy| proxy.port());
        assert_eq!(
            ["https://a.invalid", "http://linear.invalid", "http://198.51.100.1"].map(port),
            [1, 2, 2].map(Some)
        );
        let direct = ["near.invalid:8", "x.near.invalid", "a.b.invalid", "192.0.2.9", "localhost", "[::1]:8"];
        assert_eq!(direct.map(|host| port(&format!("https://{host}"))), [None; 6]);

        let mistyped = Proxies::from_variables(|name| (name == "http_proxy").then(|| "htp://a".into()));
        assert_eq!(mistyped.route(&Url::parse("http://a.invalid").unwrap()), Err(Fault::BadProxy("http_proxy")));
    }
}
