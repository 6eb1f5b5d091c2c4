//! `publish`: sends text to a place that the config lists, with credentials that the model never sees.

mod article;
mod git;

use std::time::Duration;

use guildhall_config::{Agent, Config, PublishTarget};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::call::Call;
use crate::net::{self, FetchError};
use crate::provenance::Source;
use crate::text;
use crate::tool::{Output, Pinned, Plan, Settings, Subject, Tool, ToolError, typed};

const TIME_LIMIT: Duration = Duration::from_secs(60);
const MAX_SLUG_CHARS: usize = 60;

pub struct Publish;

/// A `path` becomes `content` before the call is judged, so that what an owner saw is what goes out.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    target: String,
    #[schemars(length(min = 1, max = 300))]
    title: String,
    /// The article's file
    #[serde(default)]
    path: String,
    /// Or its text
    #[serde(default)]
    content: String,
    /// Default: from the title
    slug: Option<String>,
}

impl Args {
    fn slug(&self) -> Result<String, ToolError> {
        use unicode_normalization::UnicodeNormalization;
        let source: String = self.slug.as_ref().unwrap_or(&self.title).to_lowercase().nfc().collect();
        let words: Vec<&str> = source.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let slug: String = words.join("-").chars().take(MAX_SLUG_CHARS).collect();
        if slug.is_empty() { Err(ToolError::refused("give a slug with a letter or digit in it")) } else { Ok(slug) }
    }

    fn target<'a>(&self, call: &'a Call) -> Result<&'a PublishTarget, ToolError> {
        let found = targets(call.config(), call.agent()).find(|(name, _)| **name == self.target);
        let unknown = || {
            format!(
                "there is no target {:?} for you in tools.publish.{}",
                self.target,
                Publish::note(call.config(), call.agent())
            )
        };
        found.map(|(_, target)| target).ok_or_else(|| ToolError::Refused(unknown()))
    }
}

fn targets<'a>(config: &'a Config, agent: &'a Agent) -> impl Iterator<Item = (&'a String, &'a PublishTarget)> {
    config
        .tools
        .publish
        .iter()
        .filter(|(_, target)| target.agents.as_ref().is_none_or(|agents| agents.contains(&agent.id)))
}

impl Tool for Publish {
    type Args = Args;
    const NAME: &str = "publish";
    const DESCRIPTION: &str = "Publish an article, as Markdown, to one of the team's targets.";
    const ALIASES: &[(&str, &str)] = &[("text", "content"), ("file_path", "path")];

    fn note(config: &Config, agent: &Agent) -> String {
        let named = |(name, target): (&String, &PublishTarget)| match target.min_score {
            Some(least) => format!("{name} (needs a score of {least})"),
            None => name.clone(),
        };
        let names: Vec<String> = targets(config, agent).map(named).collect();
        format!(" Targets: {}.", if names.is_empty() { "none".to_owned() } else { names.join(", ") })
    }

    fn lacks(settings: &Settings, agent: &Agent) -> Option<String> {
        targets(settings.config(), agent)
            .next()
            .is_none()
            .then(|| "add a target for this agent to tools.publish".to_owned())
    }

    async fn pin(call: &Call, args: &Value) -> Result<Option<Pinned>, ToolError> {
        article::pin(call, &typed::<Self>(args)?).await
    }

    async fn plan(call: &Call, args: &Args) -> Result<Plan, ToolError> {
        let (target, _) = (args.target(call)?, args.slug()?);
        let context = match target.min_score {
            Some(least) => Some(article::require_score(call, args, least).await?),
            None => None,
        };
        let source = Source::outside(format!("the answer of {}", args.target)).retold();
        Ok(Plan { source, context, ..Plan::on(Subject::Recipient(args.target.clone())) })
    }

    async fn run(call: &Call, args: Args) -> Result<Output, ToolError> {
        let (target, slug) = (args.target(call)?, args.slug()?);
        let outcome = match &target.repository {
            Some(repository) => git::publish(call, target, repository, &slug, &args).await?,
            None => post(call, target, &slug, &args).await?,
        };
        Ok(Output::text(format!("Published to {} (SHA-256 {}): {outcome}", args.target, text::sha256(&args.content))))
    }
}

async fn post(call: &Call, target: &PublishTarget, slug: &str, args: &Args) -> Result<String, ToolError> {
    let mut body =
        target.body.clone().unwrap_or_else(|| json!({"title": "{title}", "slug": "{slug}", "content": "{content}"}));
    fill(&mut body, &[("{title}", &args.title), ("{slug}", slug), ("{content}", &args.content)]);
    let request = call.settings.fetcher()?.open_client().post(target.url.as_deref().unwrap_or_default());
    let request = request.header("Idempotency-Key", text::sha256(&call.id)).json(&body).timeout(TIME_LIMIT);
    let response = request.headers(net::headers(&target.headers, &call.settings)?).send().await.map_err(|error| {
        let never_left = error.is_connect() || error.is_builder();
        let why = FetchError::from(error).to_string();
        if never_left { ToolError::Failed(why) } else { ToolError::Unknown(why) }
    })?;
    let status = response.status();
    let said = net::body(response, text::MAX_PAGE_BYTES).await.unwrap_or_default().0;
    let said = text::fit(call.settings.redactor.mask_known(String::from_utf8_lossy(&said).into_owned()), 2000);
    let answer = format!("it answered {status}\n{}", text::as_data(&args.target, &said));
    match status.as_u16() {
        200..300 => Ok(answer),
        // A web form answers 302 or 303 when it has accepted a post.
        302 | 303 | 500.. => Err(ToolError::Unknown(answer)),
        _ => Err(ToolError::Failed(answer)),
    }
}

/// Only a whole string is replaced, so an article's own braces stay text.
fn fill(body: &mut Value, values: &[(&str, &str)]) {
    match body {
        Value::String(text) => {
            if let Some((_, value)) = values.iter().find(|(name, _)| name == text) {
                *text = (*value).to_owned();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, values)),
        Value::Object(members) => members.values_mut().for_each(|member| fill(member, values)),
        _ => {}
    }
}
