with Ada.Text_IO;

procedure Shape is
   function Hot (N : Long_Integer) return Long_Integer with No_Inline is
      Total : Long_Integer := 1;
   begin
      for I in 1 .. N loop
         Total := (Total * 31 + I) mod 1_000_003;
      end loop;
      return Total;
   end Hot;

   procedure Outer with No_Inline is
   begin
      Ada.Text_IO.Put_Line (Hot (100_000_000)'Image);
   end Outer;
begin
   Outer;
end Shape;
