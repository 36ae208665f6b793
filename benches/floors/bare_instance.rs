//! The floor of a sandboxed call: Wasmtime alone, making a fresh instance as fast as it can with WASI and epochs.

use serde_json::Value;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, Linker, ResourceTable};
use wasmtime::{Config, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig, Store};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::report::{Work, time};

const TOOLS: &str = "stagehost:component/tools@1.0.0";
const KEPT_RESIDENT: usize = 2 << 20;

struct Guest(WasiCtx, ResourceTable);

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.0, table: &mut self.1 }
    }
}

/// Gives a call to `tool`, from the making of its store to the dropping of it.
pub fn call(wasm: &[u8], tool: &'static str, arguments: &Value, context: &Value) -> impl Work + use<> {
    let engine = engine();
    let component = Component::from_binary(&engine, wasm).unwrap();
    let ready = linker(&component, context).instantiate_pre(&component).unwrap();
    let function = component.get_export_index(component.get_export_index(None, TOOLS).as_ref(), "call").unwrap();
    let arguments = arguments.to_string();
    move || {
        let (taken, (answer,)) = time(|| {
            let mut store = Store::new(&engine, Guest(WasiCtx::builder().build(), ResourceTable::new()));
            store.set_epoch_deadline(1);
            let instance = ready.instantiate(&mut store).unwrap();
            let call = instance.get_typed_func::<_, (Result<String, String>,)>(&mut store, function).unwrap();
            call.call(&mut store, (tool, arguments.as_str())).unwrap()
        });
        answer.unwrap();
        taken
    }
}

/// With every speed-up that the sandbox's own pool has, so that the ratio shows only what Stagehost adds.
fn engine() -> Engine {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_memories(4).total_tables(16).table_elements(100_000).max_tables_per_module(4);
    pool.linear_memory_keep_resident(KEPT_RESIDENT).table_keep_resident(KEPT_RESIDENT).pagemap_scan(Enabled::Auto);
    let mut config = Config::new();
    Engine::new(config.epoch_interruption(true).allocation_strategy(InstanceAllocationStrategy::Pooling(pool))).unwrap()
}

/// Of Stagehost's own imports, `context` answers with a constant and the rest trap.
fn linker(component: &Component, context: &Value) -> Linker<Guest> {
    let (engine, shape) = (component.engine(), component.component_type());
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker).unwrap();
    for (name, import) in shape.imports(engine).filter(|(name, _)| name.starts_with("stagehost:")) {
        let ComponentItem::ComponentInstance(interface) = import.ty else { continue };
        let mut functions = linker.instance(name).unwrap();
        if name.contains("/context@") {
            let context = context.to_string();
            functions.func_wrap("get", move |_, ()| Ok((context.clone(),))).unwrap();
            continue;
        }
        for (function, _) in
            interface.exports(engine).filter(|(_, it)| matches!(it.ty, ComponentItem::ComponentFunc(_)))
        {
            functions.func_new(function, |_, _, _, _| Err(wasmtime::format_err!("the floor has no effects"))).unwrap();
        }
    }
    linker
}
