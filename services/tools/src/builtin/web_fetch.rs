//! `web_fetch`.

use guildhall_bounds::html::{self, Page};
use guildhall_config::Tier;
use guildhall_media::is_media;
use guildhall_proto::common::{Author, Provenance, Receipt};
use guildhall_proto::tools::FetchResponse;
use mime::Mime;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::call::Call;
use crate::net::Wanted;
use crate::plan::Destination;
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

/// Fetches for a tool. A redirect may not lead to a host that the tool's rules treat more strictly, nor take an
/// address that the model composed from a host that was allowed to one that was not.
pub(super) async fn fetch(call: &Call, tool: &str, url: &str) -> Result<FetchResponse, ToolError> {
    successful(answer(call, tool, url).await?)
}

async fn answer(call: &Call, tool: &str, url: &str) -> Result<FetchResponse, ToolError> {
    let rules = ToolRules::of(call, tool);
    let judge = |url: &Url| {
        let plan = Plan::on(host(url));
        let limits: Vec<String> = rules.limits_on(&plan, &Value::Null).into_iter().map(|(path, _)| path).collect();
        (rules.rule(&plan, &Value::Null).tier, limits)
    };
    let asked = net::parse(url)?;
    let (_, limits) = judge(&asked);
    let may_go_anywhere = call.approved_tier == Tier::Red || Origins::of(call).author(url) != Author::Model;
    let site = |url: &Url| net::host_of(url).trim_start_matches("www.").to_owned();
    let may_go_to = |next: &Url| {
        may_go_anywhere
            || site(next) == site(&asked)
            || rules.is_reference(&host(next))
            || rules.lists(&host(next), &Value::Null)
    };
    let admit = |next: &Url| match judge(next) {
        _ if next.host() == asked.host() => Ok(()),
        (tier, met)
            if tier <= call.approved_tier && met.iter().all(|limit| limits.contains(limit)) && may_go_to(next) =>
        {
            Ok(())
        }
        _ => Err(format!("it redirects to {next}, for which other rules hold; fetch that URL directly")),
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
        let (mut plan, url) = (plan(&args.url)?, net::parse(&args.url)?);
        // A wiki will build any link out of the pieces of a query.
        let is_composed_query = url.query().is_some() && Origins::of(call).author(&args.url) == Author::Model;
        if is_composed_query && ToolRules::of(call, Self::NAME).is_reference(&host(&url)) {
            plan.source = plan.source.retold();
        }
        Ok(plan)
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
        let (offset, total) = (args.offset.unwrap_or(0), page.chars().count());
        let shown: String = page.chars().skip(offset).take(most as usize).collect();
        let note = match offset.saturating_add(most as usize) {
            end if end < total => {
                format!("\n[cut: these are the first {end} of {total} characters; go on with offset {end}]")
            }
            _ if is_cut => format!("\n[cut: only the first {downloaded} bytes were downloaded]"),
            _ => String::new(),
        };
        Ok(Output::text(text::as_data(&url, &shown) + &note))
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
