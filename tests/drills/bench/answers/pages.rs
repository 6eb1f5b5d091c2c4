//! The console's pages, found by following its links, so that a new page is timed too.

use std::collections::{BTreeMap, HashSet, VecDeque};

use guildhall_tests::{Stack, http};
use reqwest::Url;

use super::Timing;
use crate::bench::console::sign_in;

/// Of the addresses that differ only in their values, this many are timed, and the slowest is reported.
const OF_EACH_KIND: usize = 5;
/// The overview, and what a form leads to.
const STARTS: [&str; 8] = [
    "/",
    "/messages?agent=bo&reason=no-mention",
    "/messages?agent=herald",
    "/agents/sessions?agent=herald",
    "/agents/memory?agent=ada&words=limits",
    "/audit?agent=herald",
    "/audit?kind=publication",
    "/chat?agent=ada",
];
/// It checks the whole audit log, and loads after the page that it is part of.
const WHOLE: &str = "/audit/chain";

pub async fn time(stack: &Stack) -> Vec<Timing> {
    let (client, cookie, console) = (http(), sign_in(stack).await, Url::parse(&stack.url("/")).unwrap());
    let mut waiting: VecDeque<Url> = STARTS.iter().map(|path| console.join(path).unwrap()).collect();
    let (mut seen, mut kinds) = (HashSet::new(), BTreeMap::<String, Vec<Timing>>::new());
    while let Some(address) = waiting.pop_front() {
        let of_its_kind = kinds.entry(kind_of(&address)).or_default();
        if of_its_kind.len() == OF_EACH_KIND || !seen.insert(address.clone()) {
            continue;
        }
        let mut page = String::new();
        let load = async || {
            let response = client.get(address.clone()).header("cookie", &cookie).send().await.unwrap();
            let status = response.status();
            page = response.text().await.unwrap();
            (!status.is_success()).then(|| format!("{status} for {address}"))
        };
        of_its_kind.push(Timing::of(kind_of(&address), address.path() == WHOLE, load).await);
        waiting.extend(links(&page, &address).filter(|link| link.origin() == console.origin()));
    }
    kinds
        .into_values()
        .filter_map(|timings| timings.into_iter().max_by_key(|timing| (timing.fault.is_some(), timing.median)))
        .collect()
}

/// The path, with the names in its query.
fn kind_of(address: &Url) -> String {
    let names: Vec<_> = address.query_pairs().map(|(name, _)| name).collect();
    format!("{}?{}", address.path(), names.join("&")).trim_end_matches('?').to_owned()
}

fn links<'a>(page: &'a str, base: &'a Url) -> impl Iterator<Item = Url> + 'a {
    page.split("<a ").skip(1).filter_map(|anchor| {
        let written = anchor.split_once('>')?.0.split_once("href=\"")?.1.split('"').next()?;
        let mut link = base.join(&written.replace("&amp;", "&").replace("&#38;", "&")).ok()?;
        link.set_fragment(None);
        Some(link)
    })
}
