#!/usr/bin/perl
# generate.pl CASES > kernels.ptx: a kernel `all`, which applies instructions to constant edge values
# and stores each result in two words of its one buffer. CASES gets a line for each result, in order.
use strict;
use warnings;

my %edges = (
  pred => [qw(0 1)],
  i8 => [qw(0000 0001 007f 0080 00ff)],
  i16 => [qw(0000 0001 0003 0081 7fff 8000 fffd ffff)],
  i32 => [qw(00000000 00000001 00000007 00800081 12345678 7fffffff 80000000 fffffff9 ffffffff)],
  i64 => [qw(0000000000000000 0000000000000001 0000000080000081 0020000000000001 123456789abcdef1
    7fffffffffffffff 8000000000000000 fffffffffffffff9 ffffffffffffffff)],
  count => [qw(00000000 00000001 0000000f 00000010 0000001f 00000020 00000021 0000003f 00000040 00000104 ffffffff)],
  f16 => [qw(0000 8000 0001 83ff 0400 3800 3c01 be00 4100 7bff 7c00 fc00 7e01 fd00)],
  bf16 => [qw(0000 8000 0001 807f 0080 3f00 3f81 bfc0 4020 7f7f 7f80 ff80 7fc1 ffa0)],
  f32 => [qw(00000000 80000000 00000001 807fffff 00800000 33800000 3f000000 3f7fffff 3f800001 bfc00000
    40200000 477ff000 4f000000 df000001 7f7fffff 7f800000 ff800000 7fc00001 ffa00000)],
  f64 => [qw(0000000000000000 8000000000000000 0000000000000001 800fffffffffffff 0010000000000000
    380fffffe0000000 3ca0000000000000 3fe0000000000000 3ff0000010000001 bff8000000000000 4004000000000000
    41dfffffffe00000 c3e0000000000001 47effffff0000000 7fefffffffffffff 7ff0000000000000 fff0000000000000
    7ff8000020000001 fff4000000000000)],
);
$edges{f16x2} = [map { $edges{f16}[$_] . $edges{f16}[$_ * 5 % 14] } 0 .. 13];
my $most_cases = 200;

# The lines of instructions.txt: a pattern as the shell's braces write it, the result, then the sources.
# T is the last type in the instruction's name, D the first, and W twice as wide as T.
open my $table, '<', __FILE__ =~ s/generate.pl$/instructions.txt/r or die $!;
open my $cases, '>', $ARGV[0] or die $!;
print ".version 8.8\n.target sm_90\n.address_size 64\n";
my ($offset, $functions) = (0, 0);
while (<$table>) {
  next if /^(#|$)/;
  my ($pattern, @operands) = split;
  for my $name (glob $pattern) {
    my @types = $name =~ /\.(pred|b?f16(?:x2)?|[bsuf]\d+)(?=\.|$)/g;
    my %alias = (D => $types[0], T => $types[-1], W => $types[-1] =~ s/\d+/$& * 2/er);
    my ($result, @sources) = map { ($alias{$_} // $_) =~ s/^[bsu](?=\d)/i/r } @operands;
    print ".visible .func f", $functions++, " (.param .u64 out) {\n.reg .b64 %out;\nld.param.u64 %out, [out];\n";
    for my $values (combinations(map { $edges{$_} } @sources)) {
      print $cases "$name @$values\n";
      print apply($name, $edges{$result}[0], $values);
      $offset += 8;
    }
    print "}\n";
  }
}

# All of them, or else as many as are allowed, spread evenly.
sub combinations {
  my $count = 1;
  $count *= @$_ for @_;
  my @numbers = $count <= $most_cases ? 0 .. $count - 1 : map { ($_ * 7919 + $functions) % $count } 1 .. $most_cases;
  return map { my $rest = $_; [map { my $value = $_->[$rest % @$_]; $rest = int($rest / @$_); $value } @_] } @numbers;
}

sub type_of { length $_[0] == 1 ? 'pred' : 'b' . 4 * length $_[0] }

sub apply {
  my ($name, $like_result, $values) = @_;
  my ($type, $text, @sources) = (type_of($like_result), '{ .reg .b32 %low, %high;');
  for my $value (@$values) {
    push @sources, '%s' . @sources;
    $text .= sprintf ' .reg .%s %s; mov.%1$s %2$s, 0x%s;', type_of($value), $sources[-1], $value;
  }
  my %split = (pred => 'selp.b32 %low, 1, 0, %d', b16 => 'cvt.u32.u16 %low, %d', b32 => 'mov.b32 %low, %d',
    b64 => 'mov.b64 {%low, %high}, %d');
  $text .= " .reg .$type %d; $name " . join(', ', '%d', @sources) . "; $split{$type};";
  $text .= " st.volatile.global.b32 [%out+$offset], %low;";
  $text .= ' st.volatile.global.b32 [%out+' . ($offset + 4) . '], %high;' if $type eq 'b64';
  return "$text }\n";
}

print ".visible .entry all (.param .u64 out) {\n.reg .b64 %out;\nld.param.u64 %out, [out];\n";
print "call f$_, (%out);\n" for 0 .. $functions - 1;
print "}\n";
