//! Translates MCP requests into calls on a connection.

mod calls;
mod questions;
mod results;
mod seal;

use std::sync::Arc;

use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, GetPromptRequestParams, GetPromptResponse, Implementation,
    ListPromptsResult, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter,
    Tool,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use stagehost_runtime::{Connection, Error};
use tokio::sync::watch;

pub(crate) use calls::STATELESS;
use calls::{Call, Ended, revision};

const INSTRUCTIONS: &str = "Work here follows processes, one step (a slice) at a time, and the host refuses any step \
    that is not open or not yours. To begin, call start-workflow; to pick up waiting work, call list-todos. Read a slice \
    with get-slice, gather its facts and hand them in with complete-slice. Each reply says what is open next. While a \
    run is \"running\", wait with get-next-event.";
const WHEN_COMPACT: &str = " Few tools are listed. Find the others with search-tools, read a tool's arguments with \
    describe-tool, and call it through call-tool.";

/// Serves one client: a stdio stream, an HTTP session, or one HTTP request that has no session.
pub(crate) struct Handler {
    connection: Arc<Connection>,
    /// Fires when this client has changed what it is offered. Dropping it ends the task that tells the client.
    offer_changed: watch::Sender<()>,
    /// Fires when the client will send no more, so nothing should go on waiting for it.
    hung_up: Option<watch::Receiver<bool>>,
}

impl Handler {
    pub(crate) fn new(connection: Arc<Connection>, hung_up: Option<watch::Receiver<bool>>) -> Self {
        Self { connection, offer_changed: watch::Sender::new(()), hung_up }
    }

    fn offer_changes(&self) -> OfferChanges {
        OfferChanges(self.connection.home().on_deployment(), self.offer_changed.subscribe())
    }

    async fn has_hung_up(&self) {
        match self.hung_up.clone() {
            Some(mut hung_up) => drop(hung_up.wait_for(|has| *has).await),
            None => std::future::pending().await,
        }
    }
}

struct OfferChanges(watch::Receiver<()>, watch::Receiver<()>);

impl OfferChanges {
    /// False once the client has gone.
    async fn next(&mut self) -> bool {
        tokio::select! {
            change = self.0.changed() => change.is_ok(),
            change = self.1.changed() => change.is_ok(),
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        ServerConfig::new(capabilities.enable_prompts().enable_prompts_list_changed().build())
            .with_server_info(Implementation::new("stagehost", env!("CARGO_PKG_VERSION")))
            .with_instructions([INSTRUCTIONS, if self.connection.is_compact() { WHEN_COMPACT } else { "" }].concat())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.connection.tools().map_err(to_protocol)?;
        Ok(ListToolsResult::with_all_items(tools.into_iter().map(results::to_tool).collect())
            .with_ttl_ms(0)
            .with_cache_scope(CacheScope::Private))
    }

    /// By which the transport checks the arguments that a tool wants repeated in headers.
    fn get_tool(&self, name: &str) -> Option<Tool> {
        let schema = self.connection.input_schema(name)?;
        Some(Tool::new(name.to_owned(), "", results::object(schema)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let CallToolRequestParams { name, arguments, input_responses: responses, request_state: state, .. } = request;
        let call = Call { is_for_a_prompt: false, name: &name, arguments, responses, state };
        Ok(match self.serve_call(call, &context).await? {
            Ended::Answered(answered) => results::tool_result(&answered, &revision(&context)).into(),
            Ended::Asking(questions) => questions.into(),
        })
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        let prompts = self.connection.prompts().map_err(to_protocol)?.into_iter().map(results::to_prompt);
        Ok(ListPromptsResult::with_all_items(prompts.collect()).with_ttl_ms(0).with_cache_scope(CacheScope::Private))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let GetPromptRequestParams { name, arguments, input_responses: responses, request_state: state, .. } = request;
        let (description, text) = self.connection.prompt(&name).map_err(to_protocol)?;
        let call = Call { is_for_a_prompt: true, name: &name, arguments, responses, state };
        let result = match text {
            Some(text) => results::text_prompt(text),
            None => match self.serve_call(call, &context).await? {
                Ended::Answered(answered) => results::prompt_result(&answered, &revision(&context))?,
                Ended::Asking(questions) => return Ok(questions.into()),
            },
        };
        Ok(result.with_description(description).into())
    }

    /// How revisions before 2026-07-28 hear of changes.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut changes = self.offer_changes();
        tokio::spawn(async move {
            while changes.next().await && context.peer.notify_tool_list_changed().await.is_ok() {
                drop(context.peer.notify_prompt_list_changed().await);
            }
        });
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut accepted = SubscriptionFilter::new();
        (accepted.tools_list_changed, accepted.prompts_list_changed) =
            (requested.tools_list_changed, requested.prompts_list_changed);
        Some(accepted)
    }

    /// How later revisions do.
    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.offer_changes();
        let tell = async {
            while changes.next().await {
                // The sink turns down whichever the client did not ask for.
                drop(context.sink().notify_tool_list_changed().await);
                drop(context.sink().notify_prompt_list_changed().await);
            }
        };
        tokio::select! {
            () = context.cancelled() => Ok(()),
            () = self.has_hung_up() => Ok(()),
            () = tell => Ok(()),
        }
    }
}

fn to_protocol(error: Error) -> ErrorData {
    match error {
        Error::Refused(_) | Error::Setup(_) => ErrorData::invalid_params(error.to_string(), None),
        _ => ErrorData::internal_error(error.to_string(), None),
    }
}
