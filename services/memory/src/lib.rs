//! Workspaces, prompt files, skills and search, kept apart by audience. It also looks after the object store.
//!
//! Markdown files are the truth. Every read and write goes through a [`View`]: one agent's files as one audience may
//! see them. The indexes under `data/memory/` are caches of those files and of the transcripts, kept apart by
//! replica and by audience.

mod check;
mod consolidation;
mod conversations;
mod edit;
mod embed;
mod error;
mod first_files;
mod notes;
mod prompt;
mod replica_lock;
mod search;
mod service;
mod skills;
mod storage;
#[cfg(test)]
mod testing;
mod text;
mod time;
mod upkeep;
mod view;

use guildhall_proto::memory::memory_service_server::MemoryServiceServer;
use guildhall_proto::memory::skill_service_server::SkillServiceServer;
use guildhall_proto::memory::storage_service_server::StorageServiceServer;
use guildhall_proto::memory::workspace_service_server::WorkspaceServiceServer;
use guildhall_rpc::{Context, MAX_FILE_MESSAGE_BYTES, Serving, StartError};
use tokio::task::JoinSet;
use tonic::service::Routes;

pub use check::{Problem, check_files};
pub use error::Error;
use view::View;

use service::Service;

/// Runs the service until it is told to stop.
pub fn run(context: Context) -> Serving {
    Box::pin(serve(context))
}

async fn serve(context: Context) -> Result<(), StartError> {
    let service = Service::new(&context, context.config().await?)?;
    let memory = MemoryServiceServer::new(service.clone()).max_decoding_message_size(MAX_FILE_MESSAGE_BYTES);
    // A skill may have as many bytes as a file, and its paths besides.
    let skills = SkillServiceServer::new(service.clone()).max_decoding_message_size(MAX_FILE_MESSAGE_BYTES + (2 << 20));
    let routes = Routes::new(memory)
        .add_service(WorkspaceServiceServer::new(service.clone()))
        .add_service(skills)
        .add_service(StorageServiceServer::new(service.storage.clone()));
    // These end when the set is dropped.
    let mut background = JoinSet::new();
    background.spawn(service.storage.clone().run());
    background.spawn(service.consolidator.clone().run());
    background.spawn(service.retriever.clone().keep_current());
    background.spawn(upkeep::run(service));
    context.server.serve(routes).await
}
