//! Stops a child of the tests at each system call that changes a file, by `ptrace`.
//!
//! A preloaded library would miss the calls that rustix makes without libc, such as the renames in `data/`.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use super::machine::{Machine, Verdict};
use super::operation::{Operation, WATCHED};
use super::power::Flush;

unsafe extern "C" {
    fn ptrace(request: u32, ...) -> i64;
    fn prctl(option: i32, ...) -> i32;
    fn waitid(kind: u32, id: i32, info: *mut [i32; 32], options: i32) -> i32;
    fn waitpid(id: i32, status: *mut i32, options: i32) -> i32;
    safe fn kill(id: i32, signal: i32) -> i32;
}

const TRACE_ME: u32 = 0;
const CONTINUE: u32 = 7;
const GET_REGISTERS: u32 = 12;
const SET_REGISTERS: u32 = 13;
const CONTINUE_UNTIL_IT_RETURNS: u32 = 24;
const SET_OPTIONS: u32 = 0x4200;
/// `PTRACE_O_` `TRACESYSGOOD`, `TRACEFORK`, `TRACEVFORK`, `TRACECLONE`, `TRACEEXEC`, `TRACESECCOMP` and `EXITKILL`.
const OPTIONS: usize = 0x1 | 0x2 | 0x4 | 0x8 | 0x10 | 0x80 | 0x10_0000;
/// `__WALL` and `__WNOTHREAD`, so that the children of other tests are left alone.
const OWN_THREADS: i32 = 0x4000_0000 | 0x2000_0000;
/// `WEXITED`, `WSTOPPED` and `WNOWAIT`.
const PEEK: i32 = 0x4 | 0x2 | 0x100_0000;

const SIGTRAP: i32 = 5;
const SIGKILL: i32 = 9;
const SIGSTOP: i32 = 19;
const AT_A_CALL: i32 = SIGTRAP | 7 << 8;
const AT_ITS_RETURN: i32 = SIGTRAP | 0x80;
const ENOSPC: i64 = 28;

/// Places in x86-64's `user_regs_struct`.
const NUMBER: usize = 15;
const RESULT: usize = 10;
const ARGUMENTS: [usize; 6] = [14, 13, 12, 7, 9, 8];

/// `start` spawns the command, and gives its process id too. The thread ends with that process, and leaves it unreaped.
pub fn trace<T: Send + 'static>(
    machine: &Arc<Machine>,
    mut command: Command,
    start: fn(&mut Command) -> (u32, T),
) -> (T, JoinHandle<()>) {
    let (machine, (send, receive), filter) = (machine.clone(), mpsc::channel(), filter());
    // SAFETY: between `fork` and `exec` it only makes system calls.
    unsafe { command.pre_exec(move || submit(&filter)) };
    // Only the thread that has spawned it may trace it.
    let tracer = std::thread::spawn(move || {
        let (id, started) = start(&mut command);
        machine.has_started(id as i32);
        drop(send.send(started));
        follow(&machine, id as i32);
        machine.has_ended(id as i32);
    });
    (receive.recv().expect("this test needs ptrace and seccomp"), tracer)
}

pub fn end(process: i32) {
    kill(process, SIGKILL);
}

/// A seccomp program that hands the watched calls to the tracer, and allows all others.
fn filter() -> Vec<u64> {
    let instruction = |code: u64, skip_if_equal: usize, value: u64| code | (skip_if_equal as u64) << 16 | value << 32;
    let (load_the_number, allow, trace) =
        (instruction(0x20, 0, 0), instruction(0x06, 0, 0x7fff_0000), instruction(0x06, 0, 0x7ff0_0000));
    let comparisons = (0..).zip(WATCHED).map(|(place, (number, _))| instruction(0x15, WATCHED.len() - place, *number));
    [load_the_number].into_iter().chain(comparisons).chain([allow, trace]).collect()
}

fn submit(filter: &[u64]) -> io::Result<()> {
    const NO_NEW_PRIVILEGES: i32 = 38;
    const SET_SECCOMP: i32 = 22;
    let program = [filter.len(), filter.as_ptr() as usize];
    // SAFETY: `program` is laid out as a `sock_fprog`, and outlives the call.
    let is_traced = unsafe {
        ptrace(TRACE_ME, 0, 0_usize, 0_usize) == 0
            && prctl(NO_NEW_PRIVILEGES, 1_usize, 0_usize, 0_usize, 0_usize) == 0
            && prctl(SET_SECCOMP, 2_usize, &raw const program) == 0
    };
    if is_traced { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn follow(machine: &Machine, process: i32) {
    let mut flushes = HashMap::<i32, Flush>::new();
    while let Some((thread, stop)) = next_stop(process) {
        let (mut request, mut signal, mut registers) = (CONTINUE, 0, [0_u64; 27]);
        let place = &raw mut registers;
        // It fails for a thread that has been killed meanwhile.
        if ask(GET_REGISTERS, thread, place as usize) != 0 {
            continue;
        }
        match stop {
            SIGTRAP => drop(ask(SET_OPTIONS, thread, OPTIONS)),
            AT_A_CALL => {
                let operation = Operation::read(thread, registers[NUMBER], ARGUMENTS.map(|place| registers[place]));
                match operation.map_or(Verdict::Proceed, |operation| machine.judge(&operation)) {
                    Verdict::Proceed => {}
                    Verdict::Flush(flush) => request = (flushes.insert(thread, flush), CONTINUE_UNTIL_IT_RETURNS).1,
                    Verdict::NoRoom => {
                        (registers[NUMBER], registers[RESULT]) = (u64::MAX, -ENOSPC as u64);
                        ask(SET_REGISTERS, thread, &raw const registers as usize);
                    }
                    Verdict::Die => end(thread),
                }
            }
            AT_ITS_RETURN => {
                flushes.remove(&thread).filter(|_| registers[RESULT] == 0).into_iter().for_each(|it| machine.keep(it));
            }
            // A new thread starts with the one, and the others say that one has been made.
            SIGSTOP | 0x100.. => {}
            other => signal = other as usize,
        }
        ask(request, thread, signal);
    }
}

/// The next thread that stops, and why. `None` once `process` has ended.
fn next_stop(process: i32) -> Option<(i32, i32)> {
    loop {
        let (mut info, mut status) = ([0; 32], 0);
        // SAFETY: `info` has the size of a `siginfo_t`.
        if unsafe { waitid(0, 0, &raw mut info, PEEK | OWN_THREADS) } != 0 {
            (io::Error::last_os_error().kind() == io::ErrorKind::Interrupted).then_some(())?;
            continue;
        }
        let (has_ended, thread) = (info[2] <= 3, info[4]);
        if has_ended && thread == process {
            return None;
        }
        // SAFETY: it writes only `status`.
        if unsafe { waitpid(thread, &raw mut status, OWN_THREADS) } == thread && status & 0xff == 0x7f {
            return Some((thread, status >> 8));
        }
    }
}

fn ask(request: u32, thread: i32, data: usize) -> i64 {
    // SAFETY: where a request takes `data` for an address, it is that of 27 live registers.
    unsafe { ptrace(request, thread, 0_usize, data) }
}
