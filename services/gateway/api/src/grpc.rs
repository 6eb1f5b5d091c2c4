//! `GatewayService`.

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use guildhall_proto::gateway::gateway_service_server::{GatewayService, GatewayServiceServer};
use guildhall_proto::gateway::*;
use guildhall_rpc::{Caller, MAX_FILE_MESSAGE_BYTES};
use guildhall_text::Language;
use tonic::{Request, Response, Status};

use crate::answer::Answer;
use crate::conversations::Conversations;
use crate::dispatcher::Dispatcher;
use crate::message::{ApiMessage, Upload};
use crate::speaker::Speaker;

type Reply<T> = Result<Response<T>, Status>;

pub struct Gateway {
    dispatcher: Dispatcher,
    conversations: Conversations,
}

pub fn service(dispatcher: Dispatcher, conversations: Conversations) -> GatewayServiceServer<Gateway> {
    GatewayServiceServer::new(Gateway { dispatcher, conversations }).max_decoding_message_size(MAX_FILE_MESSAGE_BYTES)
}

impl Gateway {
    async fn submit(&self, request: Request<SendRequest>, stream: bool) -> Result<Answer, Status> {
        let language = request.metadata().get("accept-language").and_then(|tag| Language::of_tag(tag.to_str().ok()?));
        let (caller, request) = split(request)?;
        let SendRequest { agent_id, text, user, request_id: retry_key, files, conversation_id } = request;
        let speaker = Speaker::of(&caller, &user)?;
        let name = ConversationName { agent_id: agent_id.clone(), conversation_id: conversation_id.clone(), user };
        let message = ApiMessage {
            agent_id,
            text,
            retry_key,
            files: files.into_iter().map(Upload::from).collect(),
            conversation_id,
            language,
            stream,
            ..ApiMessage::default()
        };
        let mut answer = self.dispatcher.submit(message, &speaker).await?;
        let message_id = answer.message_id.clone();
        // The router only says that it has passed a command such as `/approve` on. A conversation gets the real answer.
        if let Some(text) = answer.text_by_code().filter(|_| !name.conversation_id.is_empty())
            && let Some(posted) = self.conversations.find(&caller, Some(name)).await?.answer_to(&message_id).await?
        {
            *text = posted;
        }
        Ok(answer)
    }
}

#[tonic::async_trait]
impl GatewayService for Gateway {
    type ChatStream = BoxStream<'static, Result<ChatResponse, Status>>;

    async fn send(&self, request: Request<SendRequest>) -> Reply<SendResponse> {
        let answer = self.submit(request, false).await?;
        Ok(Response::new(SendResponse { message_id: answer.message_id.clone(), result: Some(answer.whole().await?) }))
    }

    async fn chat(&self, request: Request<ChatRequest>) -> Reply<Self::ChatStream> {
        let request = request.map(|request| request.message.unwrap_or_default());
        let stored = (!request.get_ref().conversation_id.is_empty()).then_some(Ok(None));
        let answer = self.submit(request, true).await?;
        let message_id = answer.message_id.clone();
        let respond = move |event| ChatResponse { message_id: message_id.clone(), event };
        Ok(Response::new(stream::iter(stored).chain(answer.pieces().map_ok(Some)).map_ok(respond).boxed()))
    }

    async fn list_agents(&self, _: Request<ListAgentsRequest>) -> Reply<ListAgentsResponse> {
        Ok(Response::new(self.conversations.agents()))
    }

    async fn list_conversations(&self, request: Request<ListConversationsRequest>) -> Reply<ListConversationsResponse> {
        let (caller, request) = split(request)?;
        self.conversations.list(&caller, request).await.map(Response::new)
    }

    async fn get_conversation(&self, request: Request<GetConversationRequest>) -> Reply<GetConversationResponse> {
        let (caller, request) = split(request)?;
        let conversation = self.conversations.find(&caller, request.conversation).await?;
        conversation.read(&request.page_token, &request.known_version).await.map(Response::new)
    }

    async fn get_conversation_file(
        &self,
        request: Request<GetConversationFileRequest>,
    ) -> Reply<GetConversationFileResponse> {
        let (caller, request) = split(request)?;
        let conversation = self.conversations.find(&caller, request.conversation).await?;
        conversation.file(request.file.unwrap_or_default()).await.map(Response::new)
    }
}

fn split<T>(request: Request<T>) -> Result<(Caller, T), Status> {
    Ok((Caller::of(&request)?.clone(), request.into_inner()))
}
