//! The rows of a vendor's tables.

use crate::params::Params;
use crate::{Api, Args, Call, Response, Result, Vendor};

/// One operation of the vendor's HTTP API.
#[must_use]
pub struct Route<V: Vendor> {
    /// What the gate and the journal call it, after the service's prefix. Other paths to it may share the name.
    pub(crate) name: &'static str,
    pub(crate) method: &'static str,
    pub(crate) path: &'static str,
    pub(crate) params: Params,
    pub(crate) handler: fn(&Call<V>) -> Result<Response>,
    pub(crate) description: Option<&'static str>,
    pub(crate) only_reads: bool,
    pub(crate) is_for_operators: bool,
}

/// A tool that takes other arguments than a route, or several routes. It reaches the service only by its [`Api`],
/// so that it works on the real one too. Give its name to the route that does its work, and the gate covers both.
#[must_use]
pub struct Tool<V: Vendor> {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    pub(crate) params: Params,
    pub(crate) run: fn(&Api<V>, &Args) -> Result<Response>,
    pub(crate) only_reads: bool,
}

/// What the gate and the journal see of a request, in place of its route's name and arguments.
pub struct Operation {
    pub name: &'static str,
    pub only_reads: bool,
    pub arguments: serde_json::Map<String, serde_json::Value>,
}

macro_rules! methods {
    ($($function:ident => $method:literal, $only_reads:literal;)*) => {$(
        pub const fn $function(
            name: &'static str,
            path: &'static str,
            params: Params,
            handler: fn(&Call<V>) -> Result<Response>,
        ) -> Self {
            let (method, only_reads) = ($method, $only_reads);
            Self { name, method, path, params, handler, description: None, only_reads, is_for_operators: false }
        }
    )*};
}

impl<V: Vendor> Route<V> {
    methods! {
        get => "GET", true;
        post => "POST", false;
        put => "PUT", false;
        patch => "PATCH", false;
        delete => "DELETE", false;
    }

    /// Offers it as a tool too.
    pub const fn tool(self, description: &'static str) -> Self {
        Self { description: Some(description), ..self }
    }

    /// A tool that only `stagehost call` can call. No agent is offered it, and no slice can run it.
    pub const fn operators_tool(self, description: &'static str) -> Self {
        Self { description: Some(description), is_for_operators: true, ..self }
    }

    /// For one that changes nothing in spite of its method, such as a search.
    pub const fn reads(self) -> Self {
        Self { only_reads: true, ..self }
    }

    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        V::ROUTES.iter().copied().flatten()
    }

    pub(crate) fn id(&self) -> String {
        format!("{} {}", self.method, self.path)
    }
}

impl<V: Vendor> Tool<V> {
    pub const fn read(
        name: &'static str,
        description: &'static str,
        params: Params,
        run: fn(&Api<V>, &Args) -> Result<Response>,
    ) -> Self {
        Self { name, description, params, run, only_reads: true }
    }

    pub const fn write(
        name: &'static str,
        description: &'static str,
        params: Params,
        run: fn(&Api<V>, &Args) -> Result<Response>,
    ) -> Self {
        Self { name, description, params, run, only_reads: false }
    }
}
