//! Lists of the hosts that commands may reach.

use wildmatch::WildMatch;

/// The name or pattern in `host` or `host:port`, and the port.
pub fn split(entry: &str) -> (&str, Option<u16>) {
    let with_port = entry.rsplit_once(':').and_then(|(host, port)| Some((host, Some(port.parse().ok()?))));
    with_port.unwrap_or((entry, None))
}

/// Whether an entry of a list lets a command reach `host` or `host:port`. No port stands for the web's two.
pub fn covers(entry: &str, target: &str) -> bool {
    let ((pattern, listed), (host, port)) = (split(entry), split(target));
    let port = port.unwrap_or(443);
    listed.map_or(matches!(port, 80 | 443), |listed| listed == port)
        && WildMatch::new_case_insensitive(pattern).matches(host)
}
