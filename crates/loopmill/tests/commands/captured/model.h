#pragma once
struct body { char tag; double position[2]; float mass; };
struct matrix { int rows; int *starts, *columns; double *values; };
