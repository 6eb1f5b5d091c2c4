//! `browser`: one page in Chromium.

use guildhall_config::Agent;
use guildhall_proto::common::Author;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::web_fetch;
use crate::browser::{self, Key, Page, Sending, Side};
use crate::call::Call;
use crate::media::returned::ReturnedFile;
use crate::net::redirects::site;
use crate::plan::{Destination, Risk, TierReason};
use crate::provenance::{Origins, Source};
use crate::tiers::ToolRules;
use crate::tool::{Output, Plan, Settings, Subject, Tool, ToolError};
use crate::{approvals, net, text};

pub struct Browser;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Args {
    action: Action,
    url: Option<String>,
    /// An element, from the last tree
    #[serde(rename = "ref")]
    reference: Option<String>,
    /// Replaces a field's text, or names an option
    #[schemars(length(max = 20_000))]
    text: Option<String>,
    key: Option<Key>,
    /// Set it to send a form or change anything on a site. With type, it presses Enter
    #[serde(default)]
    submit: bool,
    #[serde(default)]
    full_page: bool,
    /// For snapshot: the character to begin at
    offset: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Open,
    Navigate,
    Snapshot,
    Click,
    Type,
    Press,
    Screenshot,
    Close,
}

impl Tool for Browser {
    type Args = Args;
    const NAME: &str = "browser";
    const DESCRIPTION: &str = "Use one page in a real browser, which keeps its cookies. Actions return the page's \
        accessibility tree. localhost is your own commands' servers.";
    const ALIASES: &[(&str, &str)] = &[("targetUrl", "url")];
    const IGNORED: &[&str] = &["profile", "target", "targetId"];

    fn lacks(settings: &Settings, agent: &Agent) -> Option<String> {
        browser::program(&settings.home, settings.config(), agent).err()
    }

    async fn plan(call: &Call, args: &Args) -> Result<Plan, ToolError> {
        if matches!(args.action, Action::Open | Action::Navigate) {
            let address = needed(&args.url, "url")?;
            return Ok(match Side::of(call, &net::parse(address)?) {
                Side::Local => on_own_server(),
                Side::Web => Plan { risk: Risk::Harmless, ..web_fetch::plan_page(call, Self::NAME, address)?.inside() },
            });
        }
        let mut slot = browser::page_of(call).await;
        if args.action == Action::Close {
            return Ok(Plan::harmless().inside());
        }
        let page = open_page(&mut slot)?;
        if matches!(args.action, Action::Click | Action::Type) || args.submit {
            page.element(needed(&args.reference, "ref")?)?;
        }
        // A page chooses its own address, so only the browser that it is in shows that it is the agent's.
        match Url::parse(&page.url()).ok().filter(|url| matches!(url.scheme(), "http" | "https")) {
            Some(url) if page.side == Side::Local && Side::of(call, &url) == Side::Local => Ok(on_own_server()),
            Some(url) => on_the_web(call, args, page, &url),
            None if matches!(args.action, Action::Snapshot | Action::Screenshot) => Ok(on_own_server()),
            None => Err(ToolError::refused("this page is of no site, so it can only be read; open another")),
        }
    }

    async fn run(call: &Call, args: Args) -> Result<Output, ToolError> {
        let mut slot = browser::page_of(call).await;
        match args.action {
            Action::Close => {
                close(&mut slot).await;
                return Ok(Output::text("Closed."));
            }
            Action::Open | Action::Navigate => open(call, &mut slot, needed(&args.url, "url")?).await?,
            Action::Click | Action::Type | Action::Press => act(call, open_page(&mut slot)?, &args).await?,
            Action::Snapshot | Action::Screenshot => {}
        }
        let page = open_page(&mut slot)?;
        if args.action == Action::Screenshot {
            let file =
                ReturnedFile { name: "screenshot.png".to_owned(), content: page.screenshot(args.full_page).await? };
            return Ok(Output::text("").with_files(call, vec![file]).await);
        }
        let tree = page.snapshot().await?;
        let whole = format!("{}\n{tree}", text::bracketed(page.remarks()));
        let (whole, most) = (call.settings.redactor.mask_known(whole), call.config().tools.web.fetch.max_chars);
        let (shown, cut) = text::window(whole.trim(), args.offset.unwrap_or(0), most as usize);
        Ok(Output::text(text::as_data(&page.url(), &shown) + &cut.unwrap_or_default()))
    }
}

fn needed<'a>(argument: &'a Option<String>, name: &str) -> Result<&'a str, ToolError> {
    argument.as_deref().ok_or_else(|| ToolError::refused(format!("this action needs {name}")))
}

fn open_page(slot: &mut Option<Page>) -> Result<&mut Page, ToolError> {
    slot.take_if(|page| page.has_ended());
    slot.as_mut().ok_or_else(|| ToolError::failed("no page is open; open one first"))
}

/// The agent may have written the page, so no address in it counts as received.
fn on_own_server() -> Plan {
    Plan { source: Source::outside("a page in the browser").retold(), ..Plan::harmless().inside() }
}

fn on_the_web(call: &Call, args: &Args, page: &Page, url: &Url) -> Result<Plan, ToolError> {
    let (name, origins) = (net::host_of(url), Origins::of(call));
    let (host, source) = (Subject::Host(name.clone()), Source::outside(format!("a page of {name}")));
    let is_persons_site = page.persons_host.as_deref().is_some_and(|named| site(named) == site(&name));
    // A page reads what is typed as it is typed, so typing sends it there.
    let typed = args.text.as_deref().filter(|text| args.action == Action::Type && !text.is_empty());
    let is_dictated = typed.is_none_or(|text| is_persons_site && origins.is_dictated(text));
    let may_be_typed = is_dictated || ToolRules::of(call, Browser::NAME).is_reference(&host);
    let to = |subject: &Subject| Destination {
        written: subject.text().to_owned(),
        subject: subject.clone(),
        is_fetch: false,
    };
    if !args.submit {
        let destinations = Vec::from_iter((!may_be_typed).then(|| to(&host)));
        return Ok(Plan { risk: Risk::Harmless, destinations, source, ..Plan::on(host).inside() });
    }
    // It is named apart from the host, so that leave to read a site is no leave to submit there.
    let recipient = Subject::Recipient(url.origin().ascii_serialization());
    let (_, element) = page.element(needed(&args.reference, "ref")?)?;
    let fields = page.typed().iter().map(String::as_str).chain(typed).map(approvals::span);
    let context =
        TierReason::Submits { element: approvals::span(element), typed: fields.collect::<Vec<_>>().join(", ") };
    let destinations = Vec::from_iter((!(is_persons_site && may_be_typed)).then(|| to(&recipient)));
    Ok(Plan { destinations, source, context: Some(context), ..Plan::on(recipient) })
}

async fn close(slot: &mut Option<Page>) {
    if let Some(page) = slot.take() {
        page.close().await;
    }
}

async fn open(call: &Call, slot: &mut Option<Page>, address: &str) -> Result<(), ToolError> {
    let (url, author) = (net::parse(address)?, Origins::of(call).author(address));
    let side = Side::of(call, &url);
    if open_page(slot).is_ok_and(|page| page.side != side) {
        close(slot).await;
    }
    let page = match slot {
        Some(page) => page,
        None => slot.insert(Page::start(call, side).await?),
    };
    page.persons_host = (author == Author::Person).then(|| net::host_of(&url));
    page.begin(call, url.as_str(), side == Side::Web && author == Author::Model, Sending::OnceOpened);
    page.open(&url).await
}

async fn act(call: &Call, page: &mut Page, args: &Args) -> Result<(), ToolError> {
    page.begin(call, &page.url(), false, if args.submit { Sending::Anything } else { Sending::Nothing });
    let acted = act_once(page, args).await;
    page.end_submitting();
    acted
}

async fn act_once(page: &mut Page, args: &Args) -> Result<(), ToolError> {
    let reference = || needed(&args.reference, "ref");
    match args.action {
        Action::Click => page.click(reference()?).await?,
        Action::Type => page.type_in(reference()?, needed(&args.text, "text")?).await?,
        _ => page.press(args.reference.as_deref(), args.key.unwrap_or(Key::Enter)).await?,
    }
    if args.action == Action::Type && args.submit {
        page.press(None, Key::Enter).await?;
    }
    page.settle().await;
    Ok(())
}
