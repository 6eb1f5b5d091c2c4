//! Lists of hosts, and what they let a command reach.

use std::fmt;

use guildhall_domain::hosts::covers;
use url::Url;

use crate::net::host_of;

/// In a list of hosts, it stands for downloads from all of [`REGISTRY_HOSTS`].
pub const REGISTRIES: &str = "registries";
const REGISTRY_HOSTS: [&str; 6] = [
    "pypi.org",
    "files.pythonhosted.org",
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "index.crates.io",
    "static.crates.io",
];

/// Where a connection is to go. The host is in the one spelling that a URL gives it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Target {
    pub host: String,
    pub port: u16,
}

impl Target {
    pub fn of(url: &Url) -> Option<Self> {
        let host = host_of(url);
        let is_plain = host.len() <= 253 && host.chars().all(|it| it.is_ascii_alphanumeric() || ".-_[]:".contains(it));
        (is_plain && !host.is_empty()).then_some(Self { host, port: url.port_or_known_default()? })
    }

    /// From `host`, `host:port` or a URL.
    pub fn parse(written: &str) -> Option<Self> {
        let url =
            if written.contains("://") { written.trim().to_owned() } else { format!("https://{}", written.trim()) };
        Self::of(&Url::parse(&url).ok()?)
    }

    pub fn is_web(&self) -> bool {
        matches!(self.port, 80 | 443)
    }

    pub fn is_registry(&self) -> bool {
        self.is_web() && REGISTRY_HOSTS.contains(&self.host.as_str())
    }

    pub fn is_in<'a>(&self, list: impl IntoIterator<Item = &'a String>) -> bool {
        let target = format!("{}:{}", self.host, self.port);
        list.into_iter().any(|entry| entry != REGISTRIES && covers(entry, &target))
    }
}

/// As an entry of a list would name it.
impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.is_web() { out.write_str(&self.host) } else { write!(out, "{}:{}", self.host, self.port) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_covers_its_hosts_however_they_are_spelt_and_no_others() {
        let list = ["API.example.com", "*.cdn.test", "db.test:5432", REGISTRIES].map(String::from);
        let is_listed = |written: &str| Target::parse(written).is_some_and(|target| target.is_in(&list));
        for listed in ["api.example.com", "http://Api.Example.com./x", "a.b.cdn.test:443", "db.test:5432"] {
            assert!(is_listed(listed), "{listed}");
        }
        for other in ["api.example.com:22", "api.example.com.evil.test", "api.example.com@evil.test", "cdn.test"]
            .into_iter()
            .chain(["db.test", "registries", "*.cdn.test", ""])
        {
            assert!(!is_listed(other), "{other}");
        }
    }
}
