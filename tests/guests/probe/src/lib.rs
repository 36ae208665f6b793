//! A connector that does what a test asks of it, so that the test can see what the sandbox allows.

mod effects;
mod instance;
mod requests;

stagehost_sdk::export! {
    connector {
        read "probe-echo" => instance::echo, "Returns its arguments, the context, the time and 8 random bytes.";
        read "probe-instance" => instance::count_calls, "Counts the calls that this instance has served.";
        read "probe-variable" => instance::variable, "Returns an environment variable, or null.";
        read "probe-require" => instance::require_variable, "Returns a variable, or fails.";
        read "probe-spin" => instance::spin, "Computes without end.";
        read "probe-sleep" => instance::sleep, "Sleeps.";
        read "probe-hog" => instance::hog, "Allocates without end.";
        read "probe-flood" => instance::flood, "Returns as much text as it is asked for.";
        read "probe-trap" => instance::trap, "Traps.";
        read "probe-print" => instance::print, "Writes to stdout, stderr and the log.";
        write "probe-count" => effects::count, "Adds one to a stored counter.";
        write "probe-count-then-fail" => effects::count_then_fail, "Adds one to a stored counter, then fails.";
        read "probe-scan" => effects::scan, "Lists the stored counters under a prefix.";
        read "probe-sneak-write" => effects::sneak_write, "Claims to read, but tries to store a counter.";
        read "probe-read-file" => effects::read_file, "Returns a file's text, or null.";
        write "probe-write-file" => effects::write_file, "Writes a file.";
        read "probe-call" => effects::call, "Tries to call another tool.";
        read "probe-get" => requests::get, "Sends GET requests.";
        write "probe-post" => requests::post, "Sends POST requests.";
        idempotent "probe-put" => requests::put, "Sends PUT requests.";
    }
}
