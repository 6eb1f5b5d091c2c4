//! What an MCP call acts on and where it reaches, as far as its arguments show.

use guildhall_provenance::{has_scheme, scalars};
use serde_json::Value;

use crate::net;
use crate::plan::{Destination, Plan, Subject};

/// Argument names that many servers use.
const ADDRESSES: [&str; 2] = ["url", "urls"];
const RECIPIENTS: [&str; 5] = ["to", "recipient", "recipients", "cc", "bcc"];

/// `only_reads` is what the server claims. It lowers no tier, and only says what the arguments are for.
pub fn plan(args: &Value, only_reads: bool) -> Plan {
    let named = |names: &'static [&str]| {
        names.iter().flat_map(|name| scalars(&args[name])).filter(|value| !value.is_empty()).map(String::from)
    };
    let (mut addresses, mut has_text): (Vec<String>, _) = (named(&ADDRESSES).collect(), false);
    for value in scalars(args) {
        if addresses.iter().any(|address| *address == value) {
            continue;
        } else if has_scheme(&value) && !value.contains(char::is_whitespace) {
            addresses.push(value.into_owned());
        } else {
            has_text |= value.parse::<f64>().is_err();
        }
    }
    let is_fetch = only_reads || !has_text;
    let addresses = addresses.into_iter().map(|written| Destination { subject: host(&written), written, is_fetch });
    let to = |written: String| Destination { subject: Subject::Recipient(written.clone()), written, is_fetch: false };
    // For a tool that reads, `to` is the end of a range or a language.
    let destinations = addresses.chain(named(&RECIPIENTS).filter(|_| !only_reads).map(to)).collect();

    let one = |name: &str| args[name].as_str().map(str::to_owned);
    let subjects = named(&ADDRESSES)
        .map(|address| host(&address))
        .chain(one("path").map(Subject::Path))
        .chain(one("command").map(Subject::Command))
        .chain(named(&RECIPIENTS).map(Subject::Recipient));
    Plan { subjects: subjects.collect(), destinations, stays_inside: only_reads, ..Plan::default() }
}

/// A server may take an address that has no scheme.
fn host(address: &str) -> Subject {
    let url = net::parse(&if address.contains("://") { address.to_owned() } else { format!("https://{address}") });
    Subject::Host(url.map_or_else(|_| address.to_owned(), |url| net::host_of(&url)))
}
