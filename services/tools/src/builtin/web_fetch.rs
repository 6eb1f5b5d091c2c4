//! `web_fetch`.

use guildhall_bounds::html::{self, Page};
use guildhall_media::is_media;
use guildhall_proto::common::{Author, Provenance, Receipt};
use guildhall_proto::tools::FetchResponse;
use mime::Mime;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::call::Call;
use crate::net::Wanted;
use crate::net::redirects::{Onward, may_go_on};
use crate::plan::{Destination, Risk};
use crate::provenance::{Origins, Source};
use crate::tiers::ToolRules;
use crate::tool::{Output, Plan, Subject, Tool, ToolError};
use crate::{media, net, text};

pub struct WebFetch;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Args {
    url: String,
    max_chars: Option<u32>,
    /// The character to begin at
    offset: Option<usize>,
}

pub(super) fn plan(address: &str) -> Result<Plan, ToolError> {
    let host = host(&net::parse(address)?);
    let source = Source::outside(format!("a page of {}", host.text()));
    let destination = Destination { written: address.to_owned(), subject: host.clone(), is_fetch: true };
    Ok(Plan { destinations: vec![destination], source, ..Plan::on(host) })
}

fn host(url: &Url) -> Subject {
    Subject::Host(net::host_of(url))
}

/// The same for a tool that gives the page's text.
pub(super) fn plan_page(call: &Call, tool: &str, address: &str) -> Result<Plan, ToolError> {
    let (plan, url) = (plan(address)?, net::parse(address)?);
    // A wiki will build any link out of the pieces of a query.
    let is_composed_query = url.query().is_some() && Origins::of(call).author(address) == Author::Model;
    match is_composed_query && ToolRules::of(call, tool).is_reference(&host(&url)) {
        true => Ok(Plan { source: plan.source.retold(), ..plan }),
        false => Ok(plan),
    }
}

/// Fetches for a tool, whose rules each redirect must meet.
pub(super) async fn fetch(call: &Call, tool: &str, url: &str) -> Result<FetchResponse, ToolError> {
    successful(answer(call, tool, url).await?)
}

async fn answer(call: &Call, tool: &str, url: &str) -> Result<FetchResponse, ToolError> {
    let (asked, is_composed) = (net::parse(url)?, Origins::of(call).author(url) == Author::Model);
    let onward = Onward { tool, risk: Risk::default, is_composed };
    let admit = |next: &Url| match may_go_on(call, &onward, &asked, next) {
        true => Ok(()),
        false => Err(format!("it redirects to {next}, for which other rules hold; fetch that URL directly")),
    };
    Ok(call.settings.fetcher()?.fetch_where(url, Wanted::PageOrFile, admit).await?)
}

fn successful(response: FetchResponse) -> Result<FetchResponse, ToolError> {
    match response.status {
        200..300 => Ok(response),
        status => Err(ToolError::failed(format!("{} answered with HTTP {status}", response.url))),
    }
}

impl Tool for WebFetch {
    type Args = Args;
    const NAME: &str = "web_fetch";
    const DESCRIPTION: &str = "Fetch a web page or a document as text. It runs no JavaScript.";
    const IGNORED: &[&str] = &["extractMode"];

    async fn plan(call: &Call, args: &Args) -> Result<Plan, ToolError> {
        plan_page(call, Self::NAME, &args.url)
    }

    async fn run(call: &Call, args: Args) -> Result<Output, ToolError> {
        let response = answer(call, Self::NAME, &args.url).await?;
        let was_redirected = response.url != net::parse(&args.url)?.as_str();
        let response = match successful(response) {
            // A status code alone holds no outside text.
            Err(error) if !was_redirected => {
                let receipt = Receipt { provenance: Some(Provenance::default()), ..Receipt::default() };
                return Ok(Output { receipt, ..error.into_output(false) });
            }
            response => response?,
        };
        let (url, downloaded, is_cut) = (response.url.clone(), response.body.len(), response.truncated);
        let page = call.settings.redactor.mask_known(page_text(call, response).await?);
        let most =
            call.config().tools.web.fetch.max_chars.min(args.max_chars.filter(|most| *most > 0).unwrap_or(u32::MAX));
        let (shown, cut) = text::window(&page, args.offset.unwrap_or(0), most as usize);
        let note =
            cut.or_else(|| is_cut.then(|| format!("\n[cut: only the first {downloaded} bytes were downloaded]")));
        Ok(Output::text(text::as_data(&url, &shown) + &note.unwrap_or_default()))
    }
}

/// A page's main content as Markdown, and anything else as its words.
async fn page_text(
    call: &Call,
    FetchResponse { url, content_type, body, truncated, .. }: FetchResponse,
) -> Result<String, ToolError> {
    if truncated && is_media(&body) {
        return Err(ToolError::refused(format!(
            "{url} is over tools.web.fetch.maxFileBytes, and can't be read in part"
        )));
    }
    let kind: Mime = content_type.parse().unwrap_or(mime::TEXT_PLAIN);
    let is_html = matches!(kind.subtype().as_str(), "html" | "xhtml") && !is_media(&body);
    let text = media::words(call, &url, body, kind.get_param(mime::CHARSET).map(|label| label.as_str())).await?.text;
    if !is_html {
        return Ok(text);
    }
    let page = Page { url, html: text };
    html::text(&page).await.map_err(|why| ToolError::failed(format!("{} can't be read: {why}", page.url)))
}
