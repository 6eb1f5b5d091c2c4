//! `web_search`, by Brave or SearXNG.

use std::time::Duration;

use guildhall_config::{Agent, SearchEngine, SearchSettings, Secret};
use guildhall_text::first_bytes;
use reqwest::RequestBuilder;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::call::Call;
use crate::net::{self, FetchError};
use crate::provenance::Source;
use crate::text;
use crate::tool::{Output, Plan, Settings, Tool, ToolError};

const BRAVE: &str = "https://api.search.brave.com";
const MAX_ANSWER_BYTES: usize = 4 << 20;

pub struct WebSearch;

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    #[schemars(length(min = 1, max = 400))]
    query: String,
    #[schemars(range(min = 1, max = 10))]
    count: Option<usize>,
    /// Such as KR
    country: Option<String>,
    /// Such as ko
    search_lang: Option<String>,
    /// The past day, week, month or year
    freshness: Option<Freshness>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Freshness {
    Pd,
    Pw,
    Pm,
    Py,
}

impl Tool for WebSearch {
    type Args = Args;
    const NAME: &str = "web_search";
    const DESCRIPTION: &str = "Search the web. Returns titles, URLs and snippets.";
    const ALIASES: &[(&str, &str)] = &[("language", "search_lang")];
    const IGNORED: &[&str] = &["ui_lang"];

    fn lacks(settings: &Settings, _: &Agent) -> Option<String> {
        let search = &settings.config().tools.web.search;
        let has_key = || settings.secret(&brave_key(search)).is_ok();
        (search.provider == SearchEngine::Brave && !has_key()).then(|| "put a key of the Brave Search API in .env as BRAVE_API_KEY, or name a SearXNG server in tools.web.search".to_owned())
    }

    async fn plan(_: &Call, _: &Args) -> Result<Plan, ToolError> {
        Ok(Plan::giving(Source::outside("a web search")))
    }

    async fn run(call: &Call, args: Args) -> Result<Output, ToolError> {
        let (web, count) = (&call.config().tools.web, args.count.unwrap_or(5));
        let time_limit = Duration::from_secs(web.fetch.timeout_seconds.into());
        let response = request(call, &args, count)?.timeout(time_limit).send().await.map_err(FetchError::from)?;
        let remedy = match (response.status().as_u16(), web.search.provider) {
            (200, _) => None,
            (429, _) => Some("it is rate-limited, so wait before the next search"),
            (403, SearchEngine::Searxng) => Some("add `json` to search.formats in SearXNG's settings"),
            _ => Some("check tools.web.search"),
        };
        if let Some(remedy) = remedy {
            let status = response.status();
            let body = net::body(response, MAX_ANSWER_BYTES).await.map(|(body, _)| body).unwrap_or_default();
            return Err(ToolError::failed(format!(
                "the search engine answered {status}{}; {remedy}",
                own_reason(&body)
            )));
        }
        let answer: Value = serde_json::from_slice(&net::body(response, MAX_ANSWER_BYTES).await?.0).map_err(|_| {
            ToolError::failed("the search engine did not answer in JSON; check tools.web.search.baseUrl")
        })?;
        let (results, snippet) = match web.search.provider {
            SearchEngine::Brave => (&answer["web"]["results"], "description"),
            SearchEngine::Searxng => (&answer["results"], "content"),
        };
        let results = results.as_array().into_iter().flatten().take(count).zip(1..).map(|(result, number)| {
            let [title, url, snippet] =
                ["title", "url", snippet].map(|key| first_bytes(result[key].as_str().unwrap_or(""), 2000));
            format!("{number}. {title}\n{url}\n{snippet}")
        });
        let listed = results.collect::<Vec<_>>().join("\n\n");
        Ok(Output::text(if listed.is_empty() {
            "Nothing was found.".to_owned()
        } else {
            text::as_data("a web search", &listed)
        }))
    }
}

fn brave_key(search: &SearchSettings) -> Secret {
    search.api_key.clone().unwrap_or_else(|| Secret::variable("BRAVE_API_KEY"))
}

fn request(call: &Call, args: &Args, count: usize) -> Result<RequestBuilder, ToolError> {
    let (search, client) = (&call.config().tools.web.search, call.settings.fetcher()?.open_client());
    let base = search.base_url.as_deref().unwrap_or(BRAVE).trim_end_matches('/');
    let within = |words: [&'static str; 4]| args.freshness.map(|freshness| words[freshness as usize]);
    let (query, country, language) = (Some(args.query.as_str()), args.country.as_deref(), args.search_lang.as_deref());
    Ok(match search.provider {
        SearchEngine::Brave => {
            let key = call.settings.secret(&brave_key(search))?;
            client
                .get(format!("{base}/res/v1/web/search"))
                .header("X-Subscription-Token", key)
                .header("Accept", "application/json")
                .query(&[
                    ("q", query),
                    ("country", country),
                    ("search_lang", language),
                    ("text_decorations", Some("false")),
                ])
                .query(&[("count", Some(count.to_string().as_str())), ("freshness", within(["pd", "pw", "pm", "py"]))])
        }
        SearchEngine::Searxng => client.get(format!("{base}/search")).query(&[
            ("q", query),
            ("format", Some("json")),
            ("language", language),
            ("time_range", within(["day", "week", "month", "year"])),
        ]),
    })
}

/// Brave says in the body what is wrong, such as a bad key or an argument that it does not take.
fn own_reason(body: &[u8]) -> String {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let (error, first) = (&body["error"], &body["error"]["meta"]["errors"][0]);
    let words: Vec<&str> =
        [&error["detail"], &first["loc"][1], &first["msg"]].into_iter().filter_map(Value::as_str).collect();
    if words.is_empty() { String::new() } else { format!(" ({:?})", first_bytes(&words.join(" "), 400)) }
}
