//! Workspaces, prompt files, skills and search, kept apart by audience. It also looks after the object store.
//!
//! Markdown files are the truth. Every read and write goes through a [`View`]: one agent's files as one audience may
//! see them. The indexes under `data/memory/` are caches of those files, one for each audience that has searched.

mod check;
mod embed;
mod error;
mod notes;
mod prompt;
pub mod search;
mod service;
mod skills;
mod storage;
#[cfg(test)]
mod testing;
mod text;
mod upkeep;
mod view;

use guildhall_proto::memory::memory_service_server::MemoryServiceServer;
use guildhall_proto::memory::skill_service_server::SkillServiceServer;
use guildhall_proto::memory::storage_service_server::StorageServiceServer;
use guildhall_proto::memory::workspace_service_server::WorkspaceServiceServer;
use guildhall_rpc::{Context, MAX_FILE_MESSAGE_BYTES, Serving, StartError};
use tonic::service::Routes;

pub use check::{Problem, check_files};
pub use error::Error;
pub use view::View;

use service::Service;

/// Runs the service until it is told to stop.
pub fn run(context: Context) -> Serving {
    Box::pin(serve(context))
}

async fn serve(context: Context) -> Result<(), StartError> {
    let service = Service::new(&context, context.config().await?)?;
    let memory = MemoryServiceServer::new(service.clone()).max_decoding_message_size(MAX_FILE_MESSAGE_BYTES);
    let routes = Routes::new(memory)
        .add_service(WorkspaceServiceServer::new(service.clone()))
        .add_service(SkillServiceServer::new(service.clone()))
        .add_service(StorageServiceServer::new(service.storage.clone()));
    let keeping = tokio::spawn(service.storage.clone().run());
    let upkeep = tokio::spawn(upkeep::run(service));
    let served = context.server.serve(routes).await;
    upkeep.abort();
    keeping.abort();
    served
}
