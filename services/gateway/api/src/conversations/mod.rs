//! Reading a speaker's own conversations, for the console's chat and the terminal's.

mod entries;
mod files;
mod reading;

use guildhall_domain::SessionId;
use guildhall_proto::common::ApiRequest;
use guildhall_proto::gateway::*;
use guildhall_proto::router::{ExplainRequest, explain_request::Subject};
use guildhall_rpc::paging::{self, PageLimits};
use guildhall_rpc::{Caller, Clients, Context, store_status};
use guildhall_store::{ConfigFeed, Store};
use tokio_util::sync::CancellationToken;
use tonic::Status;

use self::entries::Rights;
use crate::dispatcher::refusal;
use crate::speaker::{Speaker, check_conversation_id, check_name};

pub struct Conversations {
    store: Store,
    clients: Clients,
    feed: ConfigFeed,
    shutdown: CancellationToken,
}

/// A conversation that a caller may read.
pub struct Conversation<'a> {
    all: &'a Conversations,
    agent_id: String,
    session_key: String,
    audience: String,
    rights: Rights,
}

impl Conversations {
    pub fn new(context: &Context, feed: ConfigFeed) -> Self {
        Self {
            store: context.store.clone(),
            clients: context.clients.clone(),
            feed,
            shutdown: context.shutdown.clone(),
        }
    }

    pub fn agents(&self) -> ListAgentsResponse {
        let snapshot = self.feed.current();
        let usual = snapshot.config().default_agent().map(|agent| &agent.id);
        let agents = snapshot.config().agents.list.iter().map(|agent| ChatAgent {
            id: agent.id.to_string(),
            name: agent.display_name().to_owned(),
            is_default: usual == Some(&agent.id),
        });
        ListAgentsResponse { agents: agents.collect() }
    }

    pub async fn list(
        &self,
        caller: &Caller,
        request: ListConversationsRequest,
    ) -> Result<ListConversationsResponse, Status> {
        let audience = Speaker::of(caller, &request.user)?.audience(self.feed.current().config());
        let (start, size) = (paging::offset(&request.page_token)?, PageLimits::USUAL.size(request.page_size));
        let (conversations, next) = self.store.chats(&audience, start, size).await.map_err(store_status)?;
        Ok(ListConversationsResponse {
            conversations,
            next_page_token: next.map(|it| it.to_string()).unwrap_or_default(),
        })
    }

    /// The router says which session the speaker's next message would continue, and no other can be named.
    pub async fn find(&self, caller: &Caller, name: Option<ConversationName>) -> Result<Conversation<'_>, Status> {
        let ConversationName { agent_id, conversation_id, user } = name.unwrap_or_default();
        let mut found = self.of_speaker(&Speaker::of(caller, &user)?, &agent_id, &conversation_id).await?;
        found.rights.sees_calls = *caller == Caller::Operator;
        Ok(found)
    }

    /// The same, with no sight of tool calls.
    pub async fn of_speaker(&self, speaker: &Speaker, agent_id: &str, id: &str) -> Result<Conversation<'_>, Status> {
        check_name("the agent", agent_id)?;
        check_conversation_id(id)?;
        let (agent_id, conversation_id) = (agent_id.to_owned(), id.to_owned());
        let event = speaker.event(ApiRequest { agent_id, conversation_id, ..ApiRequest::default() });
        let question = ExplainRequest { subject: Some(Subject::Event(event)) };
        let decision = self.clients.router().explain(question).await?.into_inner().decision.unwrap_or_default();
        let assigned = decision.assignments.first().cloned().ok_or_else(|| refusal(&decision, ""))?;
        let may_decide = speaker.is_owner(self.feed.current().config());
        Ok(Conversation {
            all: self,
            agent_id: assigned.agent_id,
            session_key: assigned.session_key,
            audience: assigned.audience,
            rights: Rights { sees_calls: false, may_decide },
        })
    }
}

impl Conversation<'_> {
    pub fn session_id(&self) -> SessionId {
        SessionId::new(&self.session_key, &self.audience)
    }
}
