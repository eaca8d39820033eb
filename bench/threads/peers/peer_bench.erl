%% Runs one workload of ../README.md on Erlang processes: peer WORKLOAD N.
-module(peer_bench).
-export([main/1]).

main([W, S]) ->
    Workloads = #{"yield" => fun yield/1, "ring" => fun ring/1, "spawn" => fun spawns/1,
                  "skynet" => fun skynet/1, "deep" => fun deep/1, "trees" => fun trees/1},
    case {Workloads, string:to_integer(S)} of
        {#{W := Run}, {N, ""}} when N >= 0 -> io:format("~b~n", [Run(N)]), halt(0);
        _ -> main([])
    end;
main(_) ->
    io:format(standard_error, "usage: peer-erl yield|ring|spawn|skynet|deep|trees N~n", []),
    halt(2).

%% The sum of the next N messages.
collect(0, Sum) -> Sum;
collect(N, Sum) -> receive X -> collect(N - 1, Sum + X) end.

yield(N) ->
    Main = self(),
    [spawn(fun() -> Main ! yield(N, Id, 0) end) || Id <- lists:seq(1, 10000)],
    collect(10000, 0).

yield(0, _, Sum) -> Sum;
yield(N, Id, Sum) -> erlang:yield(), yield(N - 1, Id, Sum + Id).

ring(N) ->
    Main = self(),
    First = spawn(fun() -> receive {next, Next} -> pass(1, Next, Main) end end),
    Link = fun(Id, Next) -> spawn(fun() -> pass(Id, Next, Main) end) end,
    First ! {next, lists:foldr(Link, First, lists:seq(2, 503))},
    First ! N,
    collect(1, 0).

pass(Id, Next, Main) ->
    receive
        0 -> Main ! Id;
        T -> Next ! T - 1, pass(Id, Next, Main)
    end.

spawns(N) ->
    process_flag(message_queue_data, off_heap),
    Main = self(),
    Pids = [spawn(fun() -> Main ! 0, receive go -> Main ! Id end end) || Id <- lists:seq(1, N)],
    collect(N, 0),
    lists:foreach(fun(P) -> P ! go end, Pids),
    collect(N, 0).

skynet(N) -> Main = self(), spawn(fun() -> sky(Main, 0, N) end), collect(1, 0).

sky(Parent, First, Size) when Size =< 1 -> Parent ! First;
sky(Parent, First, Size) ->
    Me = self(),
    Part = Size div 10,
    [spawn(fun() -> sky(Me, First + I * Part, Part) end) || I <- [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]],
    Parent ! collect(10, 0).

deep(N) -> Main = self(), spawn(fun() -> Main ! down(N) end), collect(1, 0).

down(0) -> 0;
down(N) -> (3 * down(N - 1) + N) band 16#3fffffff.

build(V, 0) -> {V, nil, nil};
build(V, D) -> {V, build(2 * V, D - 1), build(2 * V + 1, D - 1)}.

sum({V, nil, _}) -> V;
sum({V, L, R}) -> V + sum(L) + sum(R).

trees(N) ->
    Stretch = sum(build(1, N + 1)),
    Long = build(1, N),
    Short = lists:sum([many(1 bsl (N - D + 4), D, 0) || D <- lists:seq(4, max(N, 2), 2)]),
    Stretch + Short + sum(Long).

many(0, _, Sum) -> Sum;
many(I, D, Sum) -> many(I - 1, D, Sum + sum(build(I, D))).
