//! The web console, over HTTP and in Chromium.

mod access;
mod bridged;
mod browser;
mod files;
mod forms;
mod guild;
mod lint;
mod pages;
mod settings;
mod team;
mod work;

use std::collections::{BTreeMap, HashSet};

use guildhall_tests::{PATIENCE, Stack, TOKEN, eventually, http};
use reqwest::redirect::Policy;
use reqwest::{Client, RequestBuilder, Response};

/// Text that would run, were it ever taken for markup.
const SCRIPT: &str = "<img src=x onerror=window.ran=1><script>window.ran=1</script>";

/// Somebody with a browser, but without its scripts.
#[derive(Clone)]
struct Visitor {
    client: Client,
    base: String,
    cookie: String,
}

impl Visitor {
    fn stranger(stack: &Stack) -> Self {
        // This chooses the TLS provider.
        http();
        let client = Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none()).timeout(PATIENCE);
        Self { client: client.build().unwrap(), base: stack.url(""), cookie: String::new() }
    }

    async fn holding(stack: &Stack, token: &str) -> Self {
        let stranger = Self::stranger(stack);
        let entered = stranger.post("/sign-in", &[("token", token)]).await;
        Self { cookie: entered.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().into(), ..stranger }
    }

    async fn operator(stack: &Stack) -> Self {
        Self::holding(stack, TOKEN).await
    }

    fn request(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("{}{path}", self.base)).header("cookie", &self.cookie)
    }

    async fn status(&self, path: &str) -> u16 {
        self.request(path).send().await.unwrap().status().as_u16()
    }

    async fn page(&self, path: &str) -> String {
        let response = self.request(path).send().await.unwrap();
        let (status, text) = (response.status(), response.text().await.unwrap());
        assert_eq!(status, 200, "{path}: {text}");
        text
    }

    /// A page, once it holds this text.
    async fn page_with(&self, path: &str, text: &str) -> String {
        eventually(&format!("{text:?} in {path}"), async || Some(self.page(path).await).filter(|it| it.contains(text)))
            .await
    }

    /// Every page that links lead to from the overview, by its address. Each must open.
    async fn every_page(&self) -> BTreeMap<String, String> {
        let (mut pages, mut seen, mut ahead) = (BTreeMap::new(), HashSet::new(), vec!["/".to_owned()]);
        while let Some(address) = ahead.pop() {
            // `/setup` only leads to the step that is due.
            let address = if address == "/setup" { "/setup/done".to_owned() } else { address };
            if address.starts_with('/') && seen.insert(address.clone()) {
                let page = self.page(&address).await;
                ahead.extend(links(&page));
                pages.insert(address, page);
            }
        }
        pages
    }

    /// A form, with nothing that says where it was sent from.
    fn form(&self, path: &str, fields: &[(&str, &str)]) -> RequestBuilder {
        self.client.post(format!("{}{path}", self.base)).header("cookie", &self.cookie).form(fields)
    }

    async fn post(&self, path: &str, fields: &[(&str, &str)]) -> Response {
        self.form(path, fields).header("origin", &self.base).send().await.unwrap()
    }

    /// Makes a change, and returns the address that it leads to.
    async fn change(&self, path: &str, fields: &[(&str, &str)]) -> String {
        let response = self.post(path, fields).await;
        assert_eq!(response.status(), 303, "{path}: {}", response.text().await.unwrap());
        response.headers()["location"].to_str().unwrap().to_owned()
    }
}

/// The console's own addresses that a page links to.
fn links(page: &str) -> Vec<String> {
    let addresses = page.split("<a href=\"").skip(1).map(|rest| rest.split('"').next().unwrap().replace("&#38;", "&"));
    addresses.filter(|address| address.starts_with(['/', '?'])).collect()
}

fn link(page: &str, start: &str) -> String {
    links(page).into_iter().find(|address| address.starts_with(start)).unwrap_or_else(|| panic!("no {start} in {page}"))
}

/// A hidden field of the first form that goes to `action`.
fn field(page: &str, action: &str, name: &str) -> String {
    let form = page.split_once(&format!("action=\"{action}\"")).unwrap().1;
    form.split_once(&format!("name=\"{name}\" value=\"")).unwrap().1.split('"').next().unwrap().to_owned()
}

async fn new_token(stack: &Stack, name: &str, role: &str) -> String {
    stack.cli(&["token", "create", name, "--role", role]).await.ok().stdout.trim().to_owned()
}

/// The link that `guildhall up` printed.
async fn printed_link(stack: &Stack) -> String {
    let printed = async || stack.logs().split_whitespace().find(|word| word.contains("/sign-in#")).map(str::to_owned);
    eventually("the one-time link", printed).await
}
