// Teleports a state that reads 1 a quarter of the time from q[0] to q[2].
OPENQASM 3.0;
include "stdgates.inc";

qubit[3] q;
bit[2] message;
bit[1] received;

ry(pi / 3) q[0];
h q[1];
cx q[1], q[2];

cx q[0], q[1];
h q[0];
message = measure q[0:1];

if (message[1]) x q[2];
if (message[0]) z q[2];
received[0] = measure q[2];
