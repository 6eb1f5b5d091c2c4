//! `RouterService`.

use guildhall_proto::router::explain_request::Subject;
use guildhall_proto::router::router_service_server::RouterService;
use guildhall_proto::router::{
    ExplainRequest, ExplainResponse, ListHandOffsRequest, ListHandOffsResponse, ListMessagesRequest,
    ListMessagesResponse, ListRoutesRequest, ListRoutesResponse, RelayRequest, RelayResponse, RouteRequest,
    RouteResponse,
};
use guildhall_rpc::{paging, require_operator, store_status};
use guildhall_store::RETENTION;
use guildhall_store::router::messages;
use guildhall_text::{Language, truncate};
use tonic::{Request, Response, Status};

use crate::inbound::{self, InboundState};
use crate::router::{PAGES, Router};
use crate::{decide, explain, links, routes, team};

type Reply<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl RouterService for Router {
    async fn route(&self, request: Request<RouteRequest>) -> Reply<RouteResponse> {
        let mut event = request.into_inner().event.ok_or_else(|| Status::invalid_argument("give an event"))?;
        // What a person writes says more about their language than their app's setting does.
        if let (Some(sender), Some(language)) = (&mut event.sender, Language::of_message(&event.text)) {
            language.tag().clone_into(&mut sender.language);
        }
        inbound::route(self, &event).await.map(Response::new)
    }

    async fn explain(&self, request: Request<ExplainRequest>) -> Reply<ExplainResponse> {
        let explained = match request.into_inner().subject {
            None => return Err(Status::invalid_argument("give a message's id or link, or a made-up event")),
            Some(Subject::MessageId(pasted)) => {
                let id = links::message_id(&self.store, &pasted).await?;
                explain::stored(&self.store, &id).await.map_err(store_status)?.ok_or_else(|| not_stored(&id))?
            }
            Some(Subject::Event(event)) => {
                let rules = self.rules();
                let facts = InboundState::read(self, &rules, &event).await?.facts;
                ExplainResponse { decision: Some(decide(&rules, &event, &facts)), ..ExplainResponse::default() }
            }
        };
        Ok(Response::new(explained))
    }

    async fn relay(&self, request: Request<RelayRequest>) -> Reply<RelayResponse> {
        Ok(Response::new(RelayResponse { turn_id: team::relay(self, request.get_ref()).await?.into() }))
    }

    async fn list_hand_offs(&self, request: Request<ListHandOffsRequest>) -> Reply<ListHandOffsResponse> {
        require_operator(&request)?;
        team::list_hand_offs(&self.store, request.get_ref()).await.map(Response::new).map_err(store_status)
    }

    async fn list_messages(&self, request: Request<ListMessagesRequest>) -> Reply<ListMessagesResponse> {
        let request = request.get_ref();
        messages::page(&self.store, request, PAGES.size(request.page_size))
            .await
            .map(Response::new)
            .map_err(store_status)
    }

    async fn list_routes(&self, request: Request<ListRoutesRequest>) -> Reply<ListRoutesResponse> {
        let (ListRoutesRequest { page_size, page_token }, rules) = (request.into_inner(), self.rules());
        let config_version = rules.version;
        let table = tokio::task::spawn_blocking(move || routes(&rules)).await;
        let table = table.map_err(|error| Status::internal(error.to_string()))?;
        let (routes, next_page_token) = paging::by_offset(table, PAGES.size(page_size), &page_token)?;
        Ok(Response::new(ListRoutesResponse { routes, next_page_token, config_version }))
    }
}

fn not_stored(message_id: &str) -> Status {
    Status::not_found(format!(
        "no message {:?} is stored. Either it is over {} days old, or no bot received it: \
         `guildhall channels status --probe` names a missing intent, scope or privacy setting",
        truncate(message_id, 100),
        RETENTION.as_secs() / (24 * 60 * 60)
    ))
}
