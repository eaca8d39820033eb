union U { double d[2]; int i; };

double second_of(union U u) { return u.d[1]; }
