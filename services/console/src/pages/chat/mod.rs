//! Talking to an agent. The gateway says what a person's conversations are, whatever the role of their token.

mod entries;
mod files;
mod send;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::response::{self, Redirect};
use axum::routing::get;
use guildhall_config::Agent;
use guildhall_proto::common::{ApiRequest, ChatSummary};
use guildhall_proto::gateway::gateway_service_client::GatewayServiceClient;
use guildhall_proto::gateway::{
    ConversationName, GetConversationRequest, GetConversationResponse, ListConversationsRequest,
};
use guildhall_rpc::{Channel, MAX_FILE_MESSAGE_BYTES};
use tonic::Status;

use crate::Console;
use crate::fields::Fields;
use crate::reader::t;
use crate::ui::chat::{composer, frame, thread};
use crate::ui::*;
use crate::visit::{Visit, ask};

/// Files of 20 MiB, in Base64, and a message.
const MAX_CHAT_BYTES: usize = 28 << 20;

pub fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/chat", get(page).post(send::send).layer(DefaultBodyLimit::max(MAX_CHAT_BYTES)))
        .route("/chat/new", get(begin))
        .route("/chat/entries", get(changes))
        .route("/chat/file", get(files::download))
}

/// The conversation that an address names. With no `c`, it is the lasting one, which `guildhall chat` continues too.
struct Place<'a> {
    visit: &'a Visit,
    agent: &'a Agent,
    id: String,
}

impl<'a> Place<'a> {
    fn of(visit: &'a Visit, query: &Fields) -> Result<Self, Status> {
        let config = visit.config();
        let usual = config.default_agent().or(config.agents.list.first());
        let agent = if query.has("agent") { config.agent(&query.get("agent")) } else { usual };
        let agent = agent.ok_or_else(|| Status::not_found(t!("no-such-agent")))?;
        Ok(Self { visit, agent, id: or_main(query.get("c")) })
    }

    fn name(&self) -> Option<ConversationName> {
        let (agent_id, conversation_id) = (self.agent.id.to_string(), self.id.clone());
        Some(ConversationName { agent_id, conversation_id, user: String::new() })
    }

    fn address(&self, path: &str, more: &[(&str, &str)]) -> String {
        href(path, &[&[("agent", self.agent.id.as_str()), ("c", &self.id)], more].concat())
    }

    /// With a `version`, it waits for longer than a page may.
    async fn read(&self, query: &Fields) -> Result<GetConversationResponse, Status> {
        let (page_token, known_version) = (query.get("before"), query.get("version"));
        let request = GetConversationRequest { conversation: self.name(), page_token, known_version };
        let mut gateway = gateway(self.visit);
        let reading = gateway.get_conversation(request);
        if query.has("version") { Ok(reading.await?.into_inner()) } else { ask(reading).await }
    }

    fn thread(&self, page: &GetConversationResponse) -> Html {
        let earlier = (!page.next_page_token.is_empty()).then(|| {
            link_as("button earlier", &self.address("/chat", &[("before", &page.next_page_token)]), t!("chat-earlier"))
        });
        let shown: Html = page.entries.iter().map(|entry| entries::view(self, entry, page.may_decide)).collect();
        thread(&page.version, page.is_working, html![earlier, shown])
    }

    async fn list(&self, query: &Fields) -> Part {
        let request = ListConversationsRequest { page_token: query.get("list"), ..Default::default() };
        let page = ask(gateway(self.visit).list_conversations(request)).await?;
        let config = self.visit.config();
        let row = |summary: &ChatSummary| {
            let agent = config.agent(&summary.agent_id)?;
            let name = (config.agents.list.len() > 1).then(|| html![agent.display_name(), " · "]);
            let about = html![element("span", "", &summary.title), aside(html![name, chat::when(summary.update_time)])];
            let address = href("/chat", &[("agent", &agent.id), ("c", &summary.conversation_id)]);
            Some(tab(&address, about, agent.id == self.agent.id && summary.conversation_id == self.id))
        };
        let rows: Html = page.conversations.iter().filter_map(row).collect();
        let to = |token: &str, label| link_as("more", &self.address("/chat", &[("list", token)]), label);
        let newer = query.has("list").then(|| to("", t!("chat-latest")));
        let older = (!page.next_page_token.is_empty()).then(|| to(&page.next_page_token, t!("chat-older")));
        Ok(html![newer, rows.or(hint(t!("chat-none-yet"))), older])
    }
}

fn or_main(id: String) -> String {
    if id.is_empty() { ApiRequest::MAIN_CONVERSATION.to_owned() } else { id }
}

fn gateway(visit: &Visit) -> GatewayServiceClient<Channel> {
    visit.clients.gateway().max_decoding_message_size(MAX_FILE_MESSAGE_BYTES)
}

async fn page(visit: Visit, query: Fields) -> Shown {
    let place = Place::of(&visit, &query)?;
    let (shown, list) = tokio::join!(place.read(&query), place.list(&query));
    let (shown, agents) = (shown?, &visit.config().agents.list);
    // Until something is said in a new conversation, a tab only chooses whom it is with.
    let id = if shown.entries.is_empty() && place.id != ApiRequest::MAIN_CONVERSATION { &place.id } else { "" };
    let choice =
        |it: &Agent| tab(&href("/chat", &[("agent", &it.id), ("c", id)]), it.display_name(), it.id == place.agent.id);
    let name = place.agent.display_name();
    let body = html![
        tabs(agents.iter().filter(|_| agents.len() > 1).map(choice)),
        place.thread(&shown),
        group("greeting", html![element("h2", "", t!("chat-greeting", agent = name)), hint(t!("chat-how"))]),
        composer(&place.agent.id, &place.id, name),
    ];
    Ok(Page::new(t!("chat"), frame(&href("/chat/new", &[("agent", &place.agent.id)]), list.into(), body)))
}

async fn begin(query: Fields) -> Redirect {
    Redirect::to(&href("/chat", &[("agent", &query.get("agent")), ("c", &hex::encode(rand::random::<[u8; 8]>()))]))
}

/// The thread and the list, for the page's script.
async fn changes(visit: Visit, query: Fields) -> Result<response::Html<String>, Problem> {
    let place = Place::of(&visit, &query)?;
    let thread = place.thread(&place.read(&query).await?);
    Ok(response::Html(html![thread, element("nav", "", place.list(&query).await)].to_string()))
}
